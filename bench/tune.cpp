// Usage: akin-tune MODULE [ROWS [SETTING]...]
// Times searches on a GPU, from the queries to their candidates, and prints Markdown tables: under
// these values of AKIN_GPU_TUNING, or else under each value of each parameter. The first line is
// the bandwidth of a copy on the device. With "stub" for the module, it times the host's share
// alone. Past a million, the rows repeat.

#include <cstdio>
#include <random>

#include "bench/stub_gpu.h"
#include "kernels/gpu/tuning.h"
#include "kernels/module.h"
#include "kernels/stopwatch.h"
#include "src/core/dense/segment_writer.h"
#include "src/core/search.h"
#include "src/core/segment/packer.h"
#include "src/engine/allocator.h"

namespace akin {
namespace {

constexpr uint32_t kDims = 768;
constexpr size_t kProteinLength = 350;
constexpr size_t kMostDistinctRows = 1'000'000;
/// The candidates that a top-10 asks for by itself, and about those that it asks for in a join.
constexpr uint32_t kSearchCount = 126;
constexpr uint32_t kJoinCount = 30;
constexpr size_t kBatches[] = {1, 2, 4, 16, 32, 64, 128, 256, 768};
/// Larger batches come from joins.
constexpr size_t kMostClients = 32;

/// Vectors that behave like text embeddings: nested topics in a space whose variance falls off over
/// its axes, and some white noise. Uniform noise would defeat every bound.
class Embeddings {
 public:
  Embeddings() {
    std::normal_distribution<float> normal;
    for (float& value : noise_) value = normal(random_);
    for (size_t topic = 0; topic < kTopics; ++topic) {
      for (size_t axis = 0; axis < kAxes; ++axis) {
        // The weights' squares add up to about one.
        const float weight = normal(random_) * 0.55F / std::sqrt(static_cast<float>(axis) + 10);
        for (size_t dim = 0; dim < kDims; ++dim)
          topics_[topic * kDims + dim] += weight * noise_[axis * kDims + dim];
      }
    }
  }

  /// Those at neighbouring places, from 0 to 1, share topics, as the rows of an index do.
  const std::vector<float>& at(double place) {
    const float* noise = &noise_[random_() % (noise_.size() - kDims)];
    for (size_t dim = 0; dim < kDims; ++dim) vector_[dim] = 0.45F * noise[dim];
    for (const double count : {40.0, 1500.0, 20000.0})
      add(static_cast<size_t>(count * (1 + place)));
    add(random_());
    return vector_;
  }

  const std::vector<float>& any() { return at(std::uniform_real_distribution()(random_)); }

 private:
  static constexpr size_t kTopics = 4093;
  static constexpr size_t kAxes = 256;

  void add(size_t topic) {
    const float* values = &topics_[topic % kTopics * kDims];
    for (size_t dim = 0; dim < kDims; ++dim) vector_[dim] += 0.45F * values[dim];
  }

  std::minstd_rand random_;
  std::vector<float> noise_ = std::vector<float>(4 * kAxes * kDims);
  std::vector<float> topics_ = std::vector<float>(kTopics * kDims);
  std::vector<float> vector_ = std::vector<float>(kDims);
};

/// Packed once, and uploaded for each trial.
struct Data {
  std::vector<std::vector<std::byte>> segments;
  double residues = 0;
};

/// Around one centre, as an index has them unless its rows have drifted apart.
Data pack_vectors(size_t rows, Embeddings& embeddings) {
  Data data;
  const Centre centre{random_id(), std::vector<float>(kDims)};
  std::vector<float> values;
  for (size_t row = 0; row < rows; values.clear()) {
    for (const size_t last = std::min<size_t>(rows, row + kMaxSegmentRows); row < last; ++row) {
      const Floats vector = embeddings.at(static_cast<double>(row) / static_cast<double>(rows));
      values.insert(values.end(), vector.begin(), vector.end());
    }
    PackedSegment segment;
    segment.labels.resize(values.size() / kDims);
    write_vectors(values, centre, segment);
    data.segments.push_back(std::move(segment.bytes));
  }
  return data;
}

std::string random_protein(size_t length, std::minstd_rand& random) {
  std::string protein(length, ' ');
  for (char& letter : protein) letter = "ACDEFGHIKLMNPQRSTVWY"[random() % 20];
  return protein;
}

Data pack_proteins(size_t rows, std::minstd_rand& random) {
  Data data;
  Packer packer(SIZE_MAX);
  for (size_t i = 0; i < rows; ++i) {
    const std::string protein =
        random_protein(kProteinLength / 4 + random() % (3 * kProteinLength / 2), random);
    data.residues += static_cast<double>(protein.size());
    if (const PackedSegment* segment =
            packer.add(i, {kSequenceShape, std::as_bytes(std::span(protein))}))
      data.segments.push_back(segment->bytes);
  }
  while (const PackedSegment* segment = packer.flush()) data.segments.push_back(segment->bytes);
  return data;
}

struct Placed {
  std::vector<std::vector<std::byte>> prefixes;
  std::vector<kernels::DeviceBytes> blocks;
  std::vector<PlacedSegment> segments;

  Placed(kernels::Device& device, const Data& data, size_t copies = 1) {
    for (size_t i = 0; i < copies * data.segments.size(); ++i) {
      const Bytes bytes = data.segments[i % data.segments.size()];
      const Bytes prefix = view_segment(bytes).prefix;
      segments.push_back({prefixes.emplace_back(prefix.begin(), prefix.end()),
                          blocks.emplace_back(upload_blocks(device, bytes)).get()});
    }
  }
};

class Tuner {
 public:
  explicit Tuner(size_t rows)
      : copies_(kernels::groups_for(rows, kMostDistinctRows)),
        rows_(rows / copies_),
        vectors_(pack_vectors(rows_, embeddings_)),
        proteins_(pack_proteins(rows_ / 4, random_)) {
    for (size_t i = 0; i < std::ranges::max(kBatches); ++i)
      queries_.push_back({.row = OwnedRow(embeddings_.any()), .options = {Metric::kCosine}});
    const Scheme scheme(SchemeOptions(Alphabet::kProtein, true));
    for (const size_t length : {100, 1000}) {
      homologs_.push_back({.strands = scheme.strands_of_query(random_protein(length, random_)),
                           .selection = {kSearchCount}});
    }
  }

  void time_host() {
    const auto device =
        kernels::gpu::make_device(std::make_unique<StubGpu>(rows_ * copies_, stub_ms_));
    print_head("Host alone", {});
    std::printf("| %zu rows |", rows_ * copies_);
    time_batches(*device, Placed(*device, vectors_, copies_));
    std::puts("");
  }

  void time_gpu(const kernels::Backend& backend, std::span<const std::string> settings) {
    std::printf("Copy bandwidth: %.0f GB/s\n\n", kernels::gpu::measure_bandwidth(*backend.open(0)));
    print_head("Setting", {"Protein of 100, GCUPS", "of 1,000", "Device"});
    for (const std::string& setting : settings) {
      setenv(kernels::gpu::kTuningVariable, setting.c_str(), 1);
      const auto device = kernels::gpu::make_device(backend.open(0));
      std::printf("| %s |", setting.empty() ? "defaults" : setting.c_str());
      time_batches(*device, Placed(*device, vectors_, copies_));
      const Placed proteins(*device, proteins_);
      for (const Search& each : homologs_) {
        std::printf(" %.0f |", proteins_.residues * static_cast<double>(each.cells_per_residue()) /
                                   median_ms(*device, proteins, {&each, 1}, 1) / 1e6);
      }
      std::printf(" %s |\n", device->info().capability.c_str());
      std::fflush(stdout);
    }
  }

 private:
  static void print_head(const char* first, std::initializer_list<const char*> last) {
    std::printf("| %s |", first);
    for (const size_t queries : kBatches)
      std::printf(queries == 1 ? " %zu query, ms |" : " %zu |", queries);
    for (const char* name : last) std::printf(" %s |", name);
    std::printf("\n|---|");
    for (size_t i = 0; i < std::size(kBatches) + last.size(); ++i) std::printf("--:|");
    std::puts("");
  }

  void time_batches(kernels::Device& device, const Placed& vectors) {
    for (const size_t batch : kBatches) {
      for (Search& query : queries_)
        query.selection.count = batch <= kMostClients ? kSearchCount : kJoinCount;
      std::printf(" %.3f |", median_ms(device, vectors, queries_, batch));
    }
  }

  /// Each run takes the next `batch` of the searches.
  double median_ms(kernels::Device& device, const Placed& placed, std::span<const Search> searches,
                   size_t batch) {
    std::vector<double> times;
    std::vector<const Search*> pointers(batch);
    const kernels::Stopwatch all;
    for (size_t next = 0; times.size() < 3 || all.ms() < 30;) {
      for (const Search*& pointer : pointers) pointer = &searches[next++ % searches.size()];
      stub_ms_ = 0;
      const double ms = search(device, placed.segments, pointers).ms;
      times.push_back(ms - stub_ms_);
    }
    std::ranges::sort(times);
    return times[times.size() / 2];
  }

  size_t copies_;
  size_t rows_;
  Embeddings embeddings_;
  std::minstd_rand random_;
  Data vectors_;
  Data proteins_;
  std::vector<Search> queries_;
  std::vector<Search> homologs_;
  double stub_ms_ = 0;
};

/// The defaults, and then each other value of each parameter.
std::vector<std::string> all_settings() {
  std::vector<std::string> settings(1);
  for (const auto& [name, member, values] : kernels::gpu::kTuningParameters) {
    for (const uint32_t value : values) {
      if (value != kernels::gpu::Tuning().*member)
        settings.push_back(std::string(name) + "=" + std::to_string(value));
    }
  }
  return settings;
}

}  // namespace
}  // namespace akin

int main(int count, char** arguments) try {
  const std::vector<std::string> words(arguments + 1, arguments + count);
  if (words.empty()) throw std::runtime_error("Usage: akin-tune MODULE [ROWS [SETTING]...]");
  akin::engine::tune_allocator();
  akin::Tuner tuner(words.size() > 1 ? std::stoul(words[1]) : akin::kMostDistinctRows);
  if (words[0] == "stub") {
    tuner.time_host();
  } else {
    tuner.time_gpu(
        akin::kernels::load_module(words[0]),
        words.size() > 2 ? std::vector(words.begin() + 2, words.end()) : akin::all_settings());
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
