// Finds the stretches of a sequence that repeat a few letters, and so match unrelated sequences.
//
// Both filters take time and memory linear in the length, and call pause() at short intervals. It
// may throw to cancel them.
#pragma once

#include <functional>
#include <vector>

#include "kernels/alignment.h"

namespace akin {

using Pause = std::function<void()>;

/// Which residues of a protein SEG (Wootton and Federhen, 1993) masks, with the settings that
/// blastp applies to its targets. Letters other than the twenty amino acids are passed over.
std::vector<bool> seg_mask(kernels::Residues protein, const Pause& pause);

/// Which bases symmetric DUST (Morgulis, Gertz, Schäffer and Agarwala, 2006) masks, with the
/// settings that blastn applies to its queries. No masked stretch spans an ambiguous base.
std::vector<bool> dust_mask(kernels::Residues bases, const Pause& pause);

}  // namespace akin
