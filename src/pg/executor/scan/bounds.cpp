#include "src/pg/executor/scan/bounds.h"

#include "src/core/error.h"
#include "src/pg/functions/scheme_arguments.h"
#include "src/pg/functions/significance.h"
#include "src/pg/types/sequence.h"

namespace akin::pg {
namespace {

enum Tier : int { kError = -3, kNullFirst, kNanFirst, kNumber, kNanLast, kNullLast };

}  // namespace

const Rank kUnranked(-INFINITY, kError);

std::optional<EvalueFloor> Bounds::floor_for(Datum query) const {
  return evalue_floor_of(*alphabet_of(plan_.function.type), text_of(query),
                         plan_.column_position == 1, arguments_.subspan(2));
}

bool Bounds::describe(std::span<const NullableDatum> arguments, ScanRequest& request) {
  arguments_ = arguments;
  floor_.reset();
  last_floor_ = {NAN, 0};
  const Datum query = arguments[1 - plan_.column_position].value;
  if (const auto alphabet = alphabet_of(plan_.function.type)) {
    const bool is_evalue = plan_.function.is_evalue;
    try {
      if (is_evalue) floor_ = floor_for(query);
      if (is_evalue && !floor_) return true;  // every E-value is NULL, whatever the score
      request.scheme =
          scheme_of(*alphabet, plan_.function.local, arguments.subspan(is_evalue ? 3 : 2));
    } catch (const Error&) {
      return false;
    }
  }
  if (plan_.paired) return true;
  set_query(query, request, request.search);
  if (request.search.shape().kind == Kind::kDense)
    request.query.emplace(request.search.row.floats(), request.search.options);
  return true;
}

void Bounds::set_query(Datum query, const ScanRequest& request, Search& search) {
  const Row row = decoder_.read(query, false, nullptr);
  if (row.shape == kSequenceShape) {
    search.strands = plan_.column_position == 1 ? request.scheme->strands_of_query(row.letters())
                                                : request.scheme->strands_of_target(row.letters());
  } else if (!row.data.empty()) {
    search.row = OwnedRow(row);
    search.options = {plan_.function.metric, plan_.function.type != ColumnType::kVec,
                      plan_.zero_row_bound};
  }
}

float Bounds::limit_for(double threshold, Datum query) const {
  double limit = plan_.threshold_line.limit_for(threshold);
  if (plan_.function.is_evalue) limit = floor_ ? -floor_for(query)->least_score(limit) : 0;
  return std::nextafter(static_cast<float>(limit), INFINITY);
}

Rank Bounds::rank_of(const ParamExecData& distance) const {
  if (distance.isnull) {
    return plan_.nulls_first ? Rank(-INFINITY, kNullFirst) : Rank(INFINITY, kNullLast);
  }
  const double value =
      plan_.function.is_score() ? DatumGetInt32(distance.value) : DatumGetFloat8(distance.value);
  if (std::isnan(value)) {
    return plan_.nan_first ? Rank(-INFINITY, kNanFirst) : Rank(INFINITY, kNanLast);
  }
  return {plan_.function.sign * value, kNumber};
}

Rank Bounds::lowest_rank(float bound) {
  if (bound == -INFINITY) return {bound, kNullFirst};
  if (!plan_.function.is_evalue || bound == INFINITY)
    return {bound + plan_.function.sign * plan_.function.offset, kNumber};
  if (bound != last_floor_.first) last_floor_ = {bound, floor_->at(static_cast<int>(-bound))};
  return {last_floor_.second, kNumber};
}

}  // namespace akin::pg
