// Times the scalar reference, for bench/sequences.py. It reads "aa" or "nt" and then pairs of
// sequences, and prints the microseconds for each pair's score and for its traceback, on average.

#include <iostream>

#include "kernels/reference/alignment.h"
#include "kernels/stopwatch.h"
#include "src/core/sequence/scheme.h"

int main() {
  std::string alphabet;
  std::cin >> alphabet;
  const akin::Scheme scheme(akin::SchemeOptions(
      alphabet == "aa" ? akin::Alphabet::kProtein : akin::Alphabet::kNucleotide, true));
  double score_ms = 0;
  double trace_ms = 0;
  double pairs = 0;
  for (std::string query, target; std::cin >> query >> target; ++pairs) {
    std::vector<uint8_t> codes(target.size());
    akin::encode(target, codes.data());
    const akin::Strand strand = scheme.strands_of_query(query).front();
    const akin::kernels::Stopwatch scoring;
    const int32_t score = akin::kernels::reference::score(strand.scoring, strand.residues, codes);
    score_ms += scoring.ms();
    const akin::kernels::Stopwatch tracing;
    if (akin::kernels::reference::trace(strand.scoring, strand.residues, codes).score != score)
      return 1;
    trace_ms += tracing.ms();
  }
  std::cout << 1000 * score_ms / pairs << ' ' << 1000 * trace_ms / pairs << '\n';
}
