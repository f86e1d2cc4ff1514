#include "src/core/clustering/linkage.h"

namespace akin {
namespace {

constexpr auto kRelaxed = std::memory_order_relaxed;
/// Covers the difference between two orders of summing in float64.
constexpr double kSumSlack = 1e-11;

}  // namespace

Linkage::Linkage(ExecutionContext& work, const Points& of, std::span<const uint32_t> in,
                 double within, uint32_t fewest)
    : points(of),
      order(in),
      eps(within),
      min_points(fewest),
      counts_(work.filled<uint32_t>(of.size(), 1)),
      links_(work.positions(of.size())) {
  const double radius = points.metric() == Metric::kCosine ? std::sqrt(2 * eps) : eps;
  const auto gap_of = [&](double length) {
    return length < 0 ? -1 : points.metric() == Metric::kL1 ? length : length * length;
  };
  inner = gap_of(radius * (1 - kSumSlack) - points.fuzz());
  outer = gap_of(radius * (1 + kSumSlack) + points.fuzz());
}

float Linkage::reach() const {
  const double square = points.metric() == Metric::kL1 ? outer * outer : outer;
  return std::nextafter(static_cast<float>(square), INFINITY);
}

uint32_t Linkage::root(uint32_t position) {
  for (;;) {
    const uint32_t parent = link(position).load(kRelaxed);
    const uint32_t grandparent = link(parent).load(kRelaxed);
    if (parent == grandparent) return parent;
    link(position).store(grandparent, kRelaxed);  // any ancestor will do, so a race is harmless
    position = grandparent;
  }
}

void Linkage::unite(uint32_t a, uint32_t b) {
  for (;;) {
    a = root(a);
    b = root(b);
    if (a < b) std::swap(a, b);
    if (a == b || link(a).compare_exchange_weak(a, b, kRelaxed)) return;
  }
}

/// By place, and among equal places by the vectors, which under the cosine may differ.
bool Linkage::precedes(uint32_t a, uint32_t b) const {
  const uint32_t x = order[a];
  const uint32_t y = order[b];
  const int sign = points.compare(x, y);
  return sign != 0 ? sign < 0 : std::ranges::lexicographical_compare(points[x], points[y]);
}

void Linkage::offer(uint32_t border, uint32_t core) {
  const uint32_t held = link(border).load(kRelaxed);
  if (held != border) {
    const double difference = distance(border, core) - distance(border, held);
    if (difference > 0 || (difference == 0 && !precedes(core, held))) return;
  }
  link(border).store(core, kRelaxed);
}

void Linkage::join(uint32_t a, uint32_t b) {
  if (is_core(a) && is_core(b)) {
    unite(a, b);
  } else if (is_core(a) || is_core(b)) {
    is_core(a) ? offer(b, a) : offer(a, b);
  }
}

std::vector<uint32_t> Linkage::labels(ExecutionContext& work) {
  // For each root, its cluster's least core point, and then the cluster's number. A root comes
  // first.
  std::vector<uint32_t> of_root = work.filled(points.size(), kNoLabel);
  std::vector<uint32_t> roots;
  roots.reserve(points.size());
  work.in_steps(points.size(), 4096, [&](size_t first, size_t last) {
    for (uint32_t i = first; i < last; ++i) {
      if (!is_core(i)) continue;
      uint32_t& least = of_root[root(i)];
      if (least == kNoLabel) roots.push_back(i);
      if (least == kNoLabel || precedes(i, least)) least = i;
    }
  });
  std::ranges::sort(roots, [&](uint32_t a, uint32_t b) {
    work.tick();
    return precedes(of_root[a], of_root[b]);
  });
  work.for_each(roots.size(), [&](size_t number) { of_root[roots[number]] = number; });

  std::vector<uint32_t> labels = work.filled<uint32_t>(points.size());
  work.in_parallel(points.size(), grain_for(0), [&](size_t first, size_t last) {
    for (uint32_t i = first; i < last; ++i) labels[order[i]] = of_root[root(i)];
  });
  return labels;
}

}  // namespace akin
