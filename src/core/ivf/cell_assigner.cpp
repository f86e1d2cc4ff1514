#include "src/core/ivf/cell_assigner.h"

#include <ranges>

#include "src/core/ivf/gathered_rows.h"

namespace akin {
namespace {

/// The picks, encoded around another centre.
GatheredRows recentred(const EncodedRows& input, Picks picks, const Centre& centre) {
  GatheredRows moved(centre);
  std::vector<float> vector(input.dims());
  std::vector<std::byte> record(Record::bytes(input.dims()));
  for (const uint32_t row : picks) {
    input.decode(row, vector.data());
    moved.add(row, encode_record(vector, centre.values, record.data()));
  }
  return moved;
}

}  // namespace

std::vector<Nearest> CellAssigner::find(const EncodedRows& input, Picks picks,
                                        const std::function<bool(uint32_t)>& is_open) {
  std::vector<Nearest> best(picks.size());
  uint32_t first = 0;
  for (const uint32_t last : file_.centre_ends()) {
    const auto regions = std::views::iota(std::exchange(first, last), last) |
                         std::views::filter(is_open) | std::ranges::to<std::vector>();
    if (regions.empty()) continue;
    const SetMember& base = base_of(regions.front());
    const std::vector<Nearest> found =
        summary_of(base.head).centre_id == input.centre.id
            ? find_among(regions, input.coded(), picks)
            : find_among(regions,
                         recentred(input, picks, copy_centre(base, reader_)).view().coded(),
                         all_picks(picks.size()));
    for (auto [kept, other] : std::views::zip(best, found)) kept = std::min(kept, other);
  }
  return best;
}

/// The regions and the points share a centre.
std::vector<Nearest> CellAssigner::find_among(Picks regions, CodedPoints points, Picks picks) {
  const uint32_t dims = file_.dims();
  std::vector<Record> records;
  for (const uint32_t region : regions) records.push_back({file_.centroids()[region], dims});
  std::optional<CentroidPanel> cells;
  const auto open = [&](uint32_t group) -> const CentroidPanel& {
    work_.pause();
    if (reader_.is_full()) reader_.release();
    const std::byte* centroids = base_of(regions[group]).read(reader_, kCentroidsSection);
    records.clear();
    for (uint32_t cell = 0; cell < file_.base_of(file_.regions()[regions[group]]).pieces; ++cell)
      records.push_back({centroids + cell * Record::bytes(dims), dims});
    return cells.emplace(records);
  };
  std::vector<Nearest> found = beam_search(CentroidPanel(records), width_, open, points, picks);
  for (auto [cell, pick] : std::views::zip(found, picks)) {
    cell.group = regions[cell.group];
    cell.score += points.terms(pick).norm * points.terms(pick).norm;
  }
  return found;
}

AssignedRow CellAssigner::assign(const EncodedRows& input, uint32_t row, const Nearest& cell) {
  require_sound(cell.group < file_.regions().size());
  if (reader_.is_full()) reader_.release();
  const float error = input.decode(row, row_.data());
  const SetMember& base = base_of(cell.group);
  const Floats centre = read_centre(base, reader_);
  const std::byte* centroids = base.read(reader_, kCentroidsSection);
  return {file_.regions()[cell.group].id, cell.member, row,
          distance_to(file_.centroids()[cell.group], centre, error),
          distance_to(centroids + cell.member * Record::bytes(file_.dims()), centre, error)};
}

/// At least that of a row which is up to `error` from row_.
float CellAssigner::distance_to(const std::byte* centroid, Floats centre, float error) {
  const Record record{centroid, file_.dims()};
  error += decode_codes(record.terms(), record.codes().data(), centre, centroid_.data());
  return distance_at_most(row_, centroid_, error);
}

}  // namespace akin
