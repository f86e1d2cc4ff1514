// distance_matrix, a tile at a time.

#include "src/pg/boundary.h"
#include "src/pg/clustering/arguments.h"
#include "src/pg/offload/engine_link.h"
#include "src/pg/types/matrix.h"

extern "C" {
#include <catalog/pg_type.h>
}

namespace akin::pg {
namespace {

/// A little under what an array can hold.
constexpr size_t kMaxCells = 134'000'000;
/// A tile's multiplications, and its side at most.
constexpr double kTileCost = 1e9;
constexpr size_t kMaxTileSide = 1024;
/// With fewer dimensions or multiplications, a tile takes longer to travel than to compute.
constexpr uint32 kFewestEngineDims = 96;
constexpr size_t kSmallCost = size_t{1} << 26;

class Matrix {
 public:
  /// With no second array, the first is compared with itself.
  void read(Datum first, std::optional<Datum> second, Metric metric) {
    request_.metric = metric;
    request_.dims = read_vectors(first, a_);
    symmetric_ = !second;
    if (second) check_same_dims(request_.dims, read_vectors(*second, b_));
  }

  void fill(float* cells) {
    const size_t dims = request_.dims;
    const Floats b = symmetric_ ? a_ : b_;
    const size_t columns = b.size() / dims;
    const size_t side = std::min(
        kMaxTileSide, static_cast<size_t>(std::sqrt(kTileCost / static_cast<double>(dims))));
    const auto part = [&](Floats vectors, size_t first) {
      return vectors.subspan(first * dims, std::min(side * dims, vectors.size() - first * dims));
    };
    // Mirroring is slower than computing so few dimensions again.
    const bool mirrors = symmetric_ && dims > kernels::kPartialSums;
    for (size_t row = 0; row * dims < a_.size(); row += side) {
      for (size_t column = mirrors ? row : 0; column < columns; column += side) {
        CHECK_FOR_INTERRUPTS();
        const kernels::DistanceJob tile{request_.metric,
                                        request_.dims,
                                        part(a_, row),
                                        part(b, column),
                                        cells + row * columns + column,
                                        columns};
        if (!measure_on_engine(tile)) link_.here().measure(tile);
        check_range(tile);
        if (mirrors && column != row) mirror(tile, cells + column * columns + row);
      }
    }
  }

 private:
  bool measure_on_engine(const kernels::DistanceJob& tile) {
    if (EngineLink::is_optional() &&
        (tile.dims < kFewestEngineDims || tile.a.size() * tile.columns() < kSmallCost))
      return false;
    request_.a.assign(tile.a.begin(), tile.a.end());
    const auto is_sound = [&] {
      return reply_.cells.size() == size_t{tile.rows()} * tile.columns();
    };
    if (!link_.ask(request_, {std::as_bytes(tile.b)}, 0, reply_, is_sound)) return false;
    for (size_t row = 0; row < tile.rows(); ++row) {
      std::copy_n(&reply_.cells[row * tile.columns()], tile.columns(),
                  tile.cells + row * tile.stride);
    }
    return true;
  }

  static void check_range(const kernels::DistanceJob& tile) {
    for (size_t row = 0; tile.metric != Metric::kCosine && row < tile.rows(); ++row) {
      if (!all_finite({tile.cells + row * tile.stride, tile.columns()})) {
        ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
                errmsg("a distance is out of range for type real"));
      }
    }
  }

  static void mirror(const kernels::DistanceJob& tile, float* to) {
    constexpr size_t kLineCells = 16;
    const size_t rows = tile.rows();
    const size_t columns = tile.columns();
    for (size_t first = 0; first < rows; first += kLineCells) {
      for (size_t column = 0; column < columns; ++column) {
        for (size_t row = first; row < std::min(rows, first + kLineCells); ++row) {
          to[column * tile.stride + row] = tile.cells[row * tile.stride + column];
        }
      }
    }
  }

  std::vector<float> a_;
  std::vector<float> b_;
  bool symmetric_ = false;
  EngineLink link_;
  protocol::DistanceRequest request_;
  protocol::DistanceReply reply_;
};

size_t length_of(ArrayType* array) {
  return ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array));
}

}  // namespace

AKIN_FUNCTION(distance_matrix) {
  const bool has_second = PG_NARGS() > 1;
  const Metric metric = has_second ? metric_of(fcinfo->args[2]) : Metric::kL2;
  ArrayType* a = PG_GETARG_ARRAYTYPE_P(0);
  ArrayType* b = has_second ? PG_GETARG_ARRAYTYPE_P(1) : a;
  vector_type_of(ARR_ELEMTYPE(a));
  const size_t rows = length_of(a);
  const size_t columns = length_of(b);
  if (rows * columns == 0) PG_RETURN_ARRAYTYPE_P(construct_empty_array(FLOAT4OID));
  if (rows * columns > kMaxCells) {
    ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
            errmsg("a matrix of %zu by %zu distances exceeds the limit of %zu", rows, columns,
                   kMaxCells),
            errhint("Compute it in parts, or find the near pairs with a join."));
  }

  const bool same = ARR_SIZE(a) == ARR_SIZE(b) && (a == b || std::memcmp(a, b, ARR_SIZE(a)) == 0);
  auto& matrix = *make_owned<Matrix>();
  matrix.read(PointerGetDatum(a), same ? std::nullopt : std::optional(PointerGetDatum(b)), metric);
  ArrayType* result = make_matrix(rows, columns, FLOAT4OID, sizeof(float));
  matrix.fill(reinterpret_cast<float*>(ARR_DATA_PTR(result)));
  PG_RETURN_ARRAYTYPE_P(result);
}

}  // namespace akin::pg
