#include "src/core/clustering/sample.h"

#include <algorithm>
#include <mutex>
#include <string_view>

namespace akin {

void keep_first_distinct(const Points& points, std::vector<Drawn>& drawn, size_t count) {
  // By key alone at first, since a run of equal keys is nearly always one place.
  std::ranges::sort(drawn, {}, &Drawn::key);
  size_t kept = 0;
  for (auto run = drawn.begin(); run != drawn.end() && kept < count;) {
    const auto end =
        std::find_if(run, drawn.end(), [&](const Drawn& other) { return other.key != run->key; });
    const auto before = [&](const Drawn& a, const Drawn& b) {
      return points.compare(a.point, b.point) < 0;
    };
    if (!std::is_sorted(run, end, before)) std::sort(run, end, before);
    for (drawn[kept++] = *run++; run != end; ++run) {
      if (before(drawn[kept - 1], *run)) {
        drawn[kept++] = *run;
      } else {
        drawn[kept - 1].weight += run->weight;
      }
    }
  }
  drawn.resize(std::min(kept, count));
}

std::vector<Drawn> find_farthest(
    ExecutionContext& work, const Points& points, size_t count, double least,
    const std::function<double(size_t point, std::vector<float>& buffer)>& square_of) {
  std::vector<Drawn> found;
  std::mutex mutex;
  work.in_parallel(points.size(), grain_for(points.dims()), [&](size_t first, size_t last) {
    std::vector<Drawn> far;
    std::vector<float> buffer;
    for (size_t i = first; i < last; ++i) {
      const double square = square_of(i, buffer);
      if (square > least) far.push_back({-square, static_cast<uint32_t>(i)});
    }
    keep_first_distinct(points, far, count);
    const std::lock_guard lock(mutex);
    found.insert(found.end(), far.begin(), far.end());
    if (found.size() > 4 * count) keep_first_distinct(points, found, count);
  });
  keep_first_distinct(points, found, count);
  return found;
}

/// Each place gets a random key from its hash, and those of the smallest keys are taken.
std::vector<Drawn> draw_sample(ExecutionContext& work, const Points& points, size_t count,
                               uint64_t seed) {
  const uint64_t salt = std::bit_cast<uint64_t>(Random(seed).next());
  std::vector<Drawn> sample;
  std::mutex mutex;
  // Enough to find `count` at once, unless many points are equal.
  for (double largest =
           (1.1 * static_cast<double>(count) + 64) / static_cast<double>(points.size());
       ; largest *= 16) {
    sample.clear();
    work.in_parallel(points.size(), grain_for(points.dims()), [&](size_t first, size_t last) {
      std::vector<Drawn> drawn;
      std::vector<float> buffer;
      for (size_t i = first; i < last; ++i) {
        const auto bytes = std::as_bytes(points.place(i, buffer));
        const size_t hash = std::hash<std::string_view>()(
            {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
        const double key = Random(hash ^ salt).next();
        if (key < largest) drawn.push_back({key, static_cast<uint32_t>(i)});
      }
      const std::lock_guard lock(mutex);
      sample.insert(sample.end(), drawn.begin(), drawn.end());
      if (sample.size() > 3 * count) keep_first_distinct(points, sample, count);
    });
    keep_first_distinct(points, sample, count);
    if (sample.size() == count || largest >= 1) return sample;
  }
}

}  // namespace akin
