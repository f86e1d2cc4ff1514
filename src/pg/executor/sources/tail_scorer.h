// Bounds the encoded rows of an index's tail for one search, as their pages are read.
#pragma once

#include "src/core/segment/codec.h"
#include "src/pg/executor/sources/segment_list.h"
#include "src/pg/index/tail.h"

namespace akin::pg {

class TailScorer final : public TailConsumer {
 public:
  /// The search must outlive it.
  explicit TailScorer(const Search& search) : search_(search) {}

  /// Takes rows that have the search's shape and one quantiser.
  bool take(std::span<const TailRow> rows) override {
    const Bytes quantiser = rows.front().quantiser;
    const auto shares_it = [&](const TailRow& row) {
      return row.quantiser.data() == quantiser.data();
    };
    if (quantiser.empty() || rows.front().shape != search_.shape() ||
        !std::ranges::all_of(rows, shares_it))
      return false;
    if (std::exchange(quantiser_, quantiser.data()) != quantiser.data())
      scorer_ = codec_of(search_.shape()).scorer(quantiser, search_);
    records_.clear();
    for (const TailRow& row : rows) records_.push_back(row.data.data());
    bounds_.resize(rows.size());
    scorer_(records_, bounds_.data());
    for (size_t i = 0; i < rows.size(); ++i) scored_.push_back(labelled(bounds_[i], rows[i].label));
    return true;
  }

  void restart() override {
    quantiser_ = nullptr;
    scored_.clear();
  }

  /// By their TIDs.
  std::span<const Candidate> scored() const { return scored_; }

 private:
  const Search& search_;
  const std::byte* quantiser_ = nullptr;  // that scorer_ is for
  Codec::Scorer scorer_;
  std::vector<const std::byte*> records_;
  std::vector<float> bounds_;
  std::vector<Candidate> scored_;
};

}  // namespace akin::pg
