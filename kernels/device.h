// The interface between the engine and a back end. Caching, batching and scheduling stay above it.
//
// A device is used by one thread at a time. It throws std::bad_alloc when its memory runs out,
// and stays usable; after any other exception it is lost.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "kernels/alignment.h"
#include "kernels/bound.h"
#include "kernels/distances.h"
#include "kernels/key.h"
#include "kernels/points.h"
#include "kernels/resident.h"

namespace akin::kernels {

/// A module is loaded only if it was built with the same number.
inline constexpr uint32_t kInterfaceVersion = 4;

/// Bytes in a device's memory. The host may not read them. They must not outlive their device.
using DeviceBytes = std::unique_ptr<std::byte, std::function<void(std::byte*)>>;

/// Consecutive blocks of codes. Row r has the number first_block * kBlockRows + r in keys.
struct ScanPart {
  const std::byte* blocks = nullptr;  ///< in the device's memory
  uint32_t rows = 0;                  ///< at least one
  uint32_t first_block = 0;           ///< the count of blocks in the job's earlier parts
  uint32_t frame = 0;                 ///< which of the job's centres the codes are relative to
};

/// Asks for the `count` smallest keys among the rows whose bound is at most `limit`.
struct Selection {
  uint32_t count = 1;  ///< at least one
  float limit = INFINITY;
};

/// Several queries against the same rows.
struct ScanJob {
  uint32_t dims = 0;
  std::span<const ScanPart> parts;        ///< at least one
  std::span<const Selection> selections;  ///< one for each query
  std::span<const QueryTerms> terms;      ///< [frame][query]
  std::span<const int8_t> codes;          ///< [frame][query][padded_dims(dims)], from -127 to 127

  // A device may use these to do less: the queries that need each part, one part after another, or
  // none if all need all.
  std::span<const uint32_t> query_lists = {};
  std::span<const size_t> query_list_ends = {};

  /// In the host's memory: a word for each block of the job, or none for all rows. No device
  /// returns a row whose bit is clear. A word may be zero, and its bits past a part's rows are
  /// ignored.
  std::span<const RowMask> masks = {};

  /// The rows' codes have four bits. Only for a device that scans_nibbles().
  bool nibbles = false;
  /// Under 1, and only with nibbles, each row's terms go through with_error_share().
  float error_share = 1;
  /// Any one row of a strip will do for the others, so a device may leave those out.
  bool one_row_for_each_strip = false;

  size_t bytes_of_block() const { return block_bytes(nibbles ? dims / 2 : dims); }
  uint32_t blocks() const { return parts.back().first_block + blocks_for(parts.back().rows); }

  /// The rows of a part's block that exist and pass the mask.
  RowMask live_rows(const ScanPart& part, uint32_t block) const {
    return real_rows(part.rows, block) &
           (masks.empty() ? ~RowMask{0} : masks[part.first_block + block]);
  }
};

struct ScanResult {
  std::vector<std::vector<Key>> keys;  ///< for each query, ascending
};

struct DeviceInfo {
  std::string name;
  std::string capability;
  uint64_t memory_total = 0;
  bool is_software = false;  ///< it only pretends to be a GPU
};

/// One for each of a device's functions that compute.
enum class Operation {
  kScan,
  kShortlist,
  kFindContacts,
  kMeasure,
  kNormalise,
  kScoreBatches,
  kScorePairs,
  kSweep
};

inline constexpr Operation kAllOperations[] = {
    Operation::kScan,      Operation::kShortlist,    Operation::kFindContacts, Operation::kMeasure,
    Operation::kNormalise, Operation::kScoreBatches, Operation::kScorePairs,   Operation::kSweep};

class Device {
 public:
  Device() = default;
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  virtual DeviceInfo info() const = 0;
  /// If not, that function may not be called. kernels/fallback.h gives it to the CPU.
  virtual bool supports(Operation /*operation*/) const { return true; }
  /// If not, a search does without coarse forms.
  virtual bool scans_nibbles() const { return false; }
  virtual DeviceBytes upload(std::span<const std::byte> bytes) = 0;
  /// Must precede any scan of these uploaded blocks, which then serve nothing else. The device may
  /// rewrite each in a layout of its own.
  virtual void arrange_for_scans(std::byte* /*blocks*/, uint32_t /*count*/, uint32_t /*dims*/) {}
  virtual ScanResult scan(const ScanJob& job) = 0;

  virtual void shortlist(const ShortlistJob& job) = 0;
  virtual void find_contacts(const ContactJob& job) = 0;
  /// Null unless the device can keep the whole job, which must not outlive it.
  virtual std::unique_ptr<ResidentKMeans> hold_kmeans(const KMeansPlan& /*plan*/) { return {}; }
  virtual std::unique_ptr<ResidentDbscan> hold_dbscan(const DbscanPlan& /*plan*/) { return {}; }
  /// Its vectors and cells are in the host's memory.
  virtual void measure(const DistanceJob& job) = 0;
  /// Scales vectors in the host's memory, of which there is at least one, by their unit_factor.
  virtual void normalise(uint32_t dims, std::span<float> vectors) = 0;

  /// One query against every target of the batches, in order.
  virtual std::vector<int32_t> score_batches(const Scoring& scoring, Residues query,
                                             std::span<const Batch> batches) = 0;
  /// `residues` is in the host's memory.
  virtual std::vector<int32_t> score_pairs(const Scoring& scoring, Residues residues,
                                           std::span<const Pair> pairs) = 0;
  /// The tile is in the host's memory. The whole device works on it, along a wavefront.
  virtual Peak sweep(const Scoring& scoring, const Tile& tile) = 0;
};

namespace gpu {
class Gpu;
}

/// What a GPU module exports, under the name kBackendSymbol.
struct Backend {
  uint32_t interface_version;
  std::vector<DeviceInfo> (*discover)();  ///< throws with the reason when the API is unusable
  std::unique_ptr<gpu::Gpu> (*open)(int ordinal);
};

inline constexpr const char* kBackendSymbol = "akin_backend";

}  // namespace akin::kernels
