#include "src/pg/functions/scheme_arguments.h"

#include <list>

#include "src/pg/types/sequence.h"

namespace akin::pg {
namespace {

constexpr size_t kCachedSchemes = 8;

/// Owns the text that its options point to.
struct CachedScheme {
  explicit CachedScheme(const SchemeOptions& given)
      : matrix(given.matrix),
        strand(given.strand),
        free_ends(given.free_ends),
        options(given),
        scheme(given) {
    options.matrix = matrix;
    options.strand = strand;
    options.free_ends = free_ends;
  }

  std::string matrix;
  std::string strand;
  std::string free_ends;
  SchemeOptions options;
  Scheme scheme;
};

/// Reading a matrix takes longer than aligning two short sequences.
const Scheme& cached(const SchemeOptions& options) {
  static std::list<CachedScheme> cache;
  const auto found = std::ranges::find(cache, options, &CachedScheme::options);
  if (found != cache.end()) return found->scheme;
  cache.emplace_front(options);
  if (cache.size() > kCachedSchemes) cache.pop_back();
  return cache.front().scheme;
}

}  // namespace

SchemeOptions options_of(Alphabet alphabet, bool local, std::span<const NullableDatum> arguments) {
  SchemeOptions options(alphabet, local);
  if (arguments.empty()) return options;
  const bool nucleotide = alphabet == Alphabet::kNucleotide;
  const NullableDatum* next = arguments.data();
  options.matrix = text_of(next++->value);
  if (nucleotide) {
    options.match = DatumGetInt32(next++->value);
    options.mismatch = DatumGetInt32(next++->value);
  }
  options.gap_open = DatumGetInt32(next++->value);
  options.gap_extend = DatumGetInt32(next++->value);
  if (nucleotide) options.strand = text_of(next++->value);
  if (!local) options.free_ends = text_of(next->value);
  return options;
}

const Scheme& scheme_of(Alphabet alphabet, bool local, std::span<const NullableDatum> arguments) {
  return cached(options_of(alphabet, local, arguments));
}

}  // namespace akin::pg
