#include "kernels/reference/scan.h"

#include <algorithm>

namespace akin::kernels::reference {

int32_t code_product(const std::byte* block, uint32_t row, const int8_t* query, uint32_t dims) {
  int32_t sum = 0;
  for (uint32_t dim = 0; dim < dims; ++dim) {
    sum += static_cast<int8_t>(block[code_offset(row, dim)]) * query[dim];
  }
  return sum;
}

int32_t nibble_product(const std::byte* block, uint32_t row, const int8_t* query, uint32_t dims) {
  int32_t sum = 0;
  for (uint32_t dim = 0; dim < dims; ++dim) {
    const uint32_t step = dim / (2 * kStepDims);
    const int byte =
        std::to_integer<int>(block[code_offset(row, step * kStepDims + dim % kStepDims)]);
    const int nibble = dim / kStepDims % 2 == 0 ? byte % 16 : byte / 16;
    sum += (2 * nibble - kLargestNibble) * query[dim];
  }
  return sum;
}

ScanResult scan(const ScanJob& job) {
  ScanResult result;
  for (size_t query = 0; query < job.selections.size(); ++query) {
    const Selection& selection = job.selections[query];
    std::vector<Key> keys;
    for (const ScanPart& part : job.parts) {
      const size_t framed = part.frame * job.selections.size() + query;
      const int8_t* codes = &job.codes[framed * padded_dims(job.dims)];
      for (uint32_t row = 0; row < part.rows; ++row) {
        const std::byte* block = part.blocks + row / kBlockRows * job.bytes_of_block();
        const uint32_t lane = row % kBlockRows;
        if ((job.live_rows(part, row / kBlockRows) >> lane & 1) == 0) continue;
        RowTerms terms = reinterpret_cast<const BlockHeader*>(block)->get(lane);
        if (job.error_share < 1)
          terms = with_error_share(job.terms[framed].metric, terms, job.error_share);
        const float lowest =
            bound(job.terms[framed], terms,
                  (job.nibbles ? nibble_product : code_product)(block, lane, codes, job.dims));
        if (lowest <= selection.limit) {
          keys.push_back(make_key(ordered_bits(lowest), part.first_block * kBlockRows + row));
        }
      }
    }
    std::sort(keys.begin(), keys.end());
    keys.resize(std::min<size_t>(keys.size(), selection.count));
    result.keys.push_back(std::move(keys));
  }
  return result;
}

}  // namespace akin::kernels::reference
