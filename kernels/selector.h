// Keeps the smallest of the values offered to it, in amortised constant time for each.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

namespace akin::kernels {

template <class T>
class Selector {
 public:
  explicit Selector(size_t count) : count_(count) {
    kept_.reserve(std::min<size_t>(2 * count + 1, 1024));
  }

  /// Once set, no value from here up can be among the smallest, so callers may skip making it.
  const std::optional<T>& cutoff() const { return cutoff_; }

  void offer(const T& value) {
    if (cutoff_ && !(value < *cutoff_)) return;
    kept_.push_back(value);
    if (kept_.size() > 2 * count_) trim();
  }

  void absorb(const Selector& other) {
    for (const T& value : other.kept_) offer(value);
  }

  /// The smallest `count` values, ascending.
  std::vector<T> take() {
    if (kept_.size() > count_) trim();
    std::sort(kept_.begin(), kept_.end());
    return std::move(kept_);
  }

 private:
  void trim() {
    std::nth_element(kept_.begin(), kept_.begin() + static_cast<ptrdiff_t>(count_), kept_.end());
    cutoff_ = kept_[count_];
    kept_.resize(count_);
  }

  size_t count_;
  std::optional<T> cutoff_;
  std::vector<T> kept_;
};

}  // namespace akin::kernels
