// The stored form of the centre that an index's new vectors are encoded around.
#pragma once

#include "src/core/dense/vector_segment.h"
#include "src/core/segment/upkeep.h"

namespace akin {

struct VectorQuantiser {
  SegmentId centre_id = {};
  float reach = 0;  ///< a row that is farther from the centre would get poor codes
  Floats centre = {};

  static VectorQuantiser view(Bytes stored) {
    VectorQuantiser quantiser;
    if (stored.empty()) return quantiser;
    require_sound(stored.size() > kFixedBytes);
    std::memcpy(quantiser.centre_id.data(), stored.data(), sizeof centre_id);
    std::memcpy(&quantiser.reach, stored.data() + sizeof centre_id, sizeof reach);
    quantiser.centre = view_as<float>(stored.subspan(kFixedBytes));
    return quantiser;
  }

  Quantiser store() const {
    Quantiser stored(kFixedBytes + centre.size_bytes());
    std::memcpy(stored.data(), centre_id.data(), sizeof centre_id);
    std::memcpy(stored.data() + sizeof centre_id, &reach, sizeof reach);
    std::memcpy(stored.data() + kFixedBytes, centre.data(), centre.size_bytes());
    return stored;
  }

  Centre copy_centre() const { return {centre_id, {centre.begin(), centre.end()}}; }

 private:
  static constexpr size_t kFixedBytes = sizeof(SegmentId) + sizeof(float);
};

}  // namespace akin
