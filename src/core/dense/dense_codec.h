// The codec for dense vectors: int8 codes, in the cells of an inverted file.
#pragma once

#include "src/core/segment/codec.h"

namespace akin {

const Codec& dense_codec();

}  // namespace akin
