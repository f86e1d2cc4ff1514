// Translating nucleotides to protein, under NCBI's numbered genetic codes.
#pragma once

#include <string_view>

namespace akin {

/// Writes at most a third as many letters as `sequence` has, and returns how many. Frames 1 to 3
/// start at that base; -1 to -3 do so on the reverse complement. An ambiguous codon gives X, unless
/// all its readings agree. A last, partial codon is dropped.
size_t translate(std::string_view sequence, int frame, int genetic_code, char* protein);

}  // namespace akin
