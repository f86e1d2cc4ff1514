// The scoring arguments of sw_score and its kin.
#pragma once

#include "src/core/sequence/scheme.h"
#include "src/pg/server.h"

namespace akin::pg {

/// `arguments` are those after the two sequences, none of them NULL; with none, the defaults apply.
/// The result is unchecked, and points into the arguments.
SchemeOptions options_of(Alphabet alphabet, bool local, std::span<const NullableDatum> arguments);

/// The same, checked. The result is cached, and lasts until the next call.
const Scheme& scheme_of(Alphabet alphabet, bool local, std::span<const NullableDatum> arguments);

}  // namespace akin::pg
