// Elementary functions with the same bits on every processor.
//
// The C library's differ in the last place between versions, and between processors with and
// without fused multiply-add. These use only the operations that IEEE 754 rounds exactly.
#pragma once

namespace akin::portable {

/// Within a few units in the last place. `x` must not be NaN.
double exp(double x);
/// Within a few units in the last place. `x` must be positive and finite.
double log(double x);
/// With a relative error under 1e-12. `x` must not be NaN.
double erfc(double x);

}  // namespace akin::portable
