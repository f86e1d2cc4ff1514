// Usage: akin-tune MODULE [ROWS]
// Times a GPU's kernels under each value of each tuning parameter, and prints Markdown tables. The
// first line is the bandwidth of a copy on the device, which is the scan's ceiling.

#include <cstdio>
#include <random>

#include "kernels/gpu/tuning.h"
#include "kernels/module.h"
#include "kernels/stopwatch.h"
#include "src/core/search.h"
#include "src/core/segment/packer.h"

namespace akin {
namespace {

constexpr uint32_t kDims = 768;
constexpr size_t kProteinLength = 350;

/// Packed once, and uploaded for each trial.
struct Data {
  std::vector<std::vector<std::byte>> segments;
  double units = 0;  // bytes of codes, or residues

  template <class MakeRow>
  Data(size_t rows, MakeRow make_row) {
    Packer packer(SIZE_MAX);
    for (size_t i = 0; i < rows; ++i) {
      const Row row = make_row();
      units += static_cast<double>(row.shape == kSequenceShape ? row.data.size() : row.shape.dims);
      if (const PackedSegment* segment = packer.add(i, row)) segments.push_back(segment->bytes);
    }
    while (const PackedSegment* segment = packer.flush()) segments.push_back(segment->bytes);
  }
};

struct Placed {
  std::vector<kernels::DeviceBytes> blocks;
  std::vector<PlacedSegment> segments;

  Placed(kernels::Device& device, const Data& data) {
    for (const Bytes bytes : data.segments) {
      const Bytes prefix = view_segment(bytes).prefix;
      segments.push_back(
          {prefix, blocks.emplace_back(device.upload(bytes.subspan(prefix.size()))).get()});
    }
  }
};

double least_ms(kernels::Device& device, const Placed& placed, std::span<const Search> searches) {
  std::vector<const Search*> pointers;
  for (const Search& each : searches) pointers.push_back(&each);
  double least = INFINITY;
  const kernels::Stopwatch all;
  for (int run = 0; run < 2 || (run < 20 && all.ms() < 200); ++run) {
    least = std::min(least, search(device, placed.segments, pointers).ms);
  }
  return least;
}

class Tuner {
 public:
  Tuner(const char* module, size_t rows)
      : backend_(kernels::load_module(module)),
        vectors_(rows, [this] { return Row::of(next_vector()); }),
        proteins_(rows / 4, [this] {
          return Row{kSequenceShape,
                     std::as_bytes(std::span(
                         next_protein(kProteinLength / 4 + random_() % (3 * kProteinLength / 2))))};
        }) {
    for (int i = 0; i < 256; ++i) queries_.push_back({.vector = next_vector(), .selection = {126}});
    const Scheme scheme(SchemeOptions(Alphabet::kProtein, true));
    for (const size_t length : {100, 1000}) {
      homologs_.push_back(
          {.strands = scheme.strands_of_query(next_protein(length)), .selection = {126}});
    }
  }

  void run() {
    std::printf("Copy bandwidth: %.0f GB/s\n\n",
                kernels::gpu::measure_bandwidth(*backend_.open(0)));
    std::puts(
        "| Setting | Upload, GB/s | 1 query, ms | 4 | 8 | 16 | 256 | Protein of 100, GCUPS | of "
        "1,000 |");
    std::puts("|---|--:|--:|--:|--:|--:|--:|--:|--:|");
    trial("");
    for (const auto& [name, member, values] : kernels::gpu::kTuningParameters) {
      for (const uint32_t value : values) {
        if (value != kernels::gpu::Tuning().*member)
          trial(std::string(name) + "=" + std::to_string(value));
      }
    }
  }

 private:
  const std::vector<float>& next_vector() {
    for (float& value : vector_) value = std::uniform_real_distribution<float>(-1, 1)(random_);
    return vector_;
  }

  const std::string& next_protein(size_t length) {
    protein_.resize(length);
    for (char& letter : protein_) letter = "ACDEFGHIKLMNPQRSTVWY"[random_() % 20];
    return protein_;
  }

  void trial(const std::string& setting) {
    setenv(kernels::gpu::kTuningVariable, setting.c_str(), 1);
    const auto device = kernels::gpu::make_device(backend_.open(0));
    const kernels::Stopwatch uploading;
    const Placed vectors(*device, vectors_);
    std::printf("| %s | %.1f |", setting.empty() ? "defaults" : setting.c_str(),
                vectors_.units / uploading.ms() / 1e6);
    for (const size_t queries : {1, 4, 8, 16, 256})
      std::printf(" %.3f |", least_ms(*device, vectors, std::span(queries_).first(queries)));
    const Placed proteins(*device, proteins_);
    for (const Search& each : homologs_) {
      std::printf(" %.0f |", proteins_.units * static_cast<double>(each.cells_per_residue()) /
                                 least_ms(*device, proteins, {&each, 1}) / 1e6);
    }
    std::puts("");
    std::fflush(stdout);
  }

  kernels::Backend backend_;
  std::minstd_rand random_;
  std::vector<float> vector_ = std::vector<float>(kDims);
  std::string protein_;
  Data vectors_;
  Data proteins_;
  std::vector<Search> queries_;
  std::vector<Search> homologs_;
};

}  // namespace
}  // namespace akin

int main(int count, char** arguments) try {
  if (count < 2) throw std::runtime_error("Usage: akin-tune MODULE [ROWS]");
  akin::Tuner(arguments[1], count > 2 ? std::stoul(arguments[2]) : 1'000'000).run();
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
