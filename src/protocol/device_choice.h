// The value of akin.device.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace akin::protocol {

enum class Api : uint32_t { kAuto, kCpu, kCuda, kHip, kVulkan };

const char* api_name(Api api);

struct DeviceChoice {
  static constexpr int32_t kAny = -1;

  Api api = Api::kAuto;
  int32_t ordinal = kAny;

  /// Reads "auto", "cpu", "cuda" or "cuda:1" and their like, in either case.
  static std::optional<DeviceChoice> parse(std::string_view text);
  std::string text() const;

  bool operator==(const DeviceChoice&) const = default;
  bool is_gpu() const { return api != Api::kAuto && api != Api::kCpu; }
  bool admits(const DeviceChoice& device) const {
    return api == Api::kAuto ||
           (api == device.api && (ordinal == kAny || ordinal == device.ordinal));
  }
};

}  // namespace akin::protocol
