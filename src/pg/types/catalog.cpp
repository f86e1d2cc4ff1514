#include "src/pg/types/catalog.h"

extern "C" {
#include <access/htup_details.h>
#include <access/transam.h>
#include <catalog/pg_language.h>
#include <catalog/pg_proc.h>
#include <utils/lsyscache.h>
#include <utils/syscache.h>
}

namespace akin::pg {
namespace {

template <class Meaning>
struct Symbol {
  std::string_view library;
  std::string_view name;  ///< empty for any
  Meaning meaning;
};

using enum ColumnType;
using enum Metric;

constexpr Symbol<ColumnType> kInputFunctions[] = {
    {"akin", "akin_vec_in", kVec},        {"akin", "akin_nt_seq_in", kNucleotide},
    {"akin", "akin_aa_seq_in", kProtein}, {"vector", "vector_in", kVector},
    {"vector", "halfvec_in", kHalfvec},
};

constexpr Symbol<DistanceFunction> kDistanceFunctions[] = {
    {"akin", "akin_vec_l2_distance", {kVec, kL2, 1, 0}},
    {"akin", "akin_vec_negative_inner_product", {kVec, kDot, 1, 0}},
    {"akin", "akin_vec_inner_product", {kVec, kDot, -1, 0}},
    {"akin", "akin_vec_cosine_distance", {kVec, kCosine, 1, 1}},
    {"akin",
     "akin_vec_cosine_similarity",
     {.type = kVec, .metric = kCosine, .sign = -1, .offset = 0, .zero_for_zero_vectors = true}},
    {"akin", "akin_nt_negative_score", {kNucleotide, {}, 1, 0, true}},
    {"akin", "akin_nt_sw_score", {kNucleotide, {}, -1, 0, true}},
    {"akin", "akin_nt_nw_score", {kNucleotide, {}, -1, 0, false}},
    {"akin", "akin_aa_negative_score", {kProtein, {}, 1, 0, true}},
    {"akin", "akin_aa_sw_score", {kProtein, {}, -1, 0, true}},
    {"akin", "akin_aa_nw_score", {kProtein, {}, -1, 0, false}},
    {"akin", "akin_nt_sw_evalue", {kNucleotide, {}, 1, 0, true, true}},
    {"akin", "akin_aa_sw_evalue", {kProtein, {}, 1, 0, true, true}},
    {"vector", "l2_distance", {kVector, kL2, 1, 0}},
    {"vector", "vector_negative_inner_product", {kVector, kDot, 1, 0}},
    {"vector", "inner_product", {kVector, kDot, -1, 0}},
    {"vector", "cosine_distance", {kVector, kCosine, 1, 1}},
    {"vector", "halfvec_l2_distance", {kHalfvec, kL2, 1, 0}},
    {"vector", "halfvec_negative_inner_product", {kHalfvec, kDot, 1, 0}},
    {"vector", "halfvec_inner_product", {kHalfvec, kDot, -1, 0}},
    {"vector", "halfvec_cosine_distance", {kHalfvec, kCosine, 1, 1}},
};

constexpr Symbol<bool> kLibraries[] = {{"akin", "", true}, {"vector", "", true}};

/// The sequences' length() is one of the server's own functions, which have no library.
constexpr Symbol<bool> kTotalFunctions[] = {
    {"akin", "akin_vec_dims", true},
    {"akin", "akin_vec_l2_norm", true},
    {"", "textoctetlen", true},
    {"vector", "vector_dims", true},
    {"vector", "halfvec_vector_dims", true},
    {"vector", "vector_norm", true},
};

std::string_view text_column(HeapTuple function, AttrNumber column) {
  bool null = false;
  const Datum value = SysCacheGetAttr(PROCOID, function, column, &null);
  if (null) return {};
  const text* string = DatumGetTextPP(value);
  return {VARDATA_ANY(string), VARSIZE_ANY_EXHDR(string)};
}

template <class Meaning>
std::optional<Meaning> look_up(Oid function, std::span<const Symbol<Meaning>> symbols) {
  if (function < FirstNormalObjectId) return std::nullopt;
  HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
  if (!HeapTupleIsValid(tuple)) return std::nullopt;
  std::optional<Meaning> meaning;
  const Oid language = reinterpret_cast<Form_pg_proc>(GETSTRUCT(tuple))->prolang;
  if (language == ClanguageId || language == INTERNALlanguageId) {
    const std::string_view name = text_column(tuple, Anum_pg_proc_prosrc);
    const std::string_view path = text_column(tuple, Anum_pg_proc_probin);
    const std::string_view library = path.substr(path.rfind('/') + 1);
    for (const Symbol<Meaning>& symbol : symbols) {
      if ((symbol.name.empty() || symbol.name == name) && symbol.library == library)
        meaning = symbol.meaning;
    }
  }
  ReleaseSysCache(tuple);
  return meaning;
}

}  // namespace

std::optional<ColumnType> column_type_of(Oid type) {
  Oid input = InvalidOid;
  Oid parameter = InvalidOid;
  getTypeInputInfo(getBaseType(type), &input, &parameter);
  return look_up<ColumnType>(input, kInputFunctions);
}

std::optional<DistanceFunction> distance_function_of(Oid function) {
  return look_up<DistanceFunction>(function, kDistanceFunctions);
}

bool is_known_function(Oid function) {
  return look_up<bool>(function, kLibraries).has_value();
}

bool is_total_function(Oid function) {
  return look_up<bool>(function, kTotalFunctions).has_value();
}

}  // namespace akin::pg
