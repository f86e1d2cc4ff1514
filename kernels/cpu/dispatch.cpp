#include "kernels/cpu/dispatch.h"

#include <hwy/detect_targets.h>

#include <cstdlib>
#include <string_view>

namespace akin::kernels::cpu {
namespace {

using enum InstructionSet;

struct Description {
  const char* name;
  std::string_view setting;
  bool compiled;
};

constexpr std::array<Description, static_cast<size_t>(kCount)> kSets = {{
    {"scalar", "scalar", true},
    {"SSE4", "sse4", (HWY_TARGETS & HWY_SSE4) != 0},
    {"AVX2", "avx2", (HWY_TARGETS & HWY_AVX2) != 0},
    {"AVX-512 VNNI", "avx512", (HWY_TARGETS & HWY_AVX3_DL) != 0},
    {"NEON", "neon", (HWY_TARGETS & HWY_NEON) != 0},
}};

const Description& describe(InstructionSet set) {
  return kSets.at(static_cast<size_t>(set));
}

/// Whether the processor has all that Highway lets the compiler use for the target.
bool processor_has([[maybe_unused]] InstructionSet set) {
#ifdef __x86_64__
#define HAS(feature) (__builtin_cpu_supports(feature) != 0)
  __builtin_cpu_init();
  const bool sse4 = HAS("ssse3") && HAS("sse4.1") && HAS("sse4.2") && HAS("pclmul") && HAS("aes");
  const bool avx2 = sse4 && HAS("avx2") && HAS("bmi") && HAS("bmi2") && HAS("fma");
  const bool avx512 = avx2 && HAS("avx512f") && HAS("avx512vl") && HAS("avx512dq") &&
                      HAS("avx512bw") && HAS("avx512vnni") && HAS("avx512vbmi") &&
                      HAS("avx512vbmi2") && HAS("avx512bitalg") && HAS("avx512vpopcntdq") &&
                      HAS("vpclmulqdq") && HAS("gfni");
#undef HAS
  return set == kAvx512 ? avx512 : set == kAvx2 ? avx2 : set == kSse4 ? sse4 : true;
#else
  return true;  // every 64-bit Arm processor has NEON
#endif
}

InstructionSet fastest_allowed() {
  const char* cap = std::getenv("AKIN_MAX_ISA");
  InstructionSet fastest = kScalar;
  for (size_t i = 0; i < kSets.size(); ++i) {
    if (is_supported(InstructionSet{i})) fastest = InstructionSet{i};
    if (cap != nullptr && kSets[i].setting == cap) break;
  }
  return fastest;
}

}  // namespace

bool is_supported(InstructionSet set) {
  return describe(set).compiled && processor_has(set);
}

const char* name_of(InstructionSet set) {
  return describe(set).name;
}

InstructionSet instruction_set = fastest_allowed();

}  // namespace akin::kernels::cpu
