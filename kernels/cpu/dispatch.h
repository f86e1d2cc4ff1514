// Chooses at run time among the versions of a function that Highway compiled.
//
// Highway's own dispatch lives in its shared library, whose 1.0 releases spend milliseconds
// calibrating a timer when they load. Every connection would pay that, so only its headers are
// used.
#pragma once

#include <array>
#include <cstddef>

namespace akin::kernels::cpu {

/// From slowest to fastest, within an architecture.
enum class InstructionSet : size_t { kScalar, kSse4, kAvx2, kAvx512, kNeon, kCount };

bool is_supported(InstructionSet set);
const char* name_of(InstructionSet set);

/// The fastest that is supported. The environment variable AKIN_MAX_ISA caps it at scalar, sse4 or
/// avx2. Tests may set it to any that is supported.
extern InstructionSet instruction_set;

}  // namespace akin::kernels::cpu

/// For use after hwy/foreach_target.h, in the namespace that holds the targets' namespaces.
#define AKIN_DISPATCH(function)                                                             \
  (std::array<decltype(&HWY_STATIC_DISPATCH(function)), size_t(InstructionSet::kCount)>{    \
      &HWY_STATIC_DISPATCH(function), HWY_CHOOSE_SSE4(function), HWY_CHOOSE_AVX2(function), \
      HWY_CHOOSE_AVX3_DL(function), HWY_CHOOSE_NEON(function)}[size_t(instruction_set)])
