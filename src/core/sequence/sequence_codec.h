// The codec for sequences, which are scored exactly, by aligning them.
#pragma once

#include "src/core/segment/codec.h"

namespace akin {

const Codec& sequence_codec();

}  // namespace akin
