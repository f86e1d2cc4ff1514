// What the Vulkan module hands to its driver. The test program exports three of Vulkan's functions,
// which take the place of the loader's for the module, and pass each call on.

#include <dlfcn.h>

#include <set>

#include "kernels/gpu/gpu.h"
#include "kernels/module.h"
#include "kernels/selftest/alignment_trial.h"
#include "kernels/selftest/self_test.h"
#include "test/unit/support.h"

namespace {

/// As VkShaderModuleCreateInfo, whose header a build without Vulkan lacks.
struct ShaderInfo {
  uint32_t type;
  const void* next;
  uint32_t flags;
  size_t bytes;
  const uint32_t* code;
};

struct Calls {
  std::vector<std::vector<uint32_t>> shaders;
  int dispatches = 0;
  int unsubmitted = 0;
  int most_in_a_submission = 0;
};

Calls* watched = nullptr;

template <class Function>
Function* from_loader(Function* /*ours*/, const char* name) {
  static void* const loader = dlopen("libvulkan.so.1", RTLD_NOW);
  return reinterpret_cast<Function*>(dlsym(loader, name));
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): these names are Vulkan's
extern "C" {

int vkCreateShaderModule(void* device, const ShaderInfo* info, const void* allocator, void* made) {
  if (watched != nullptr) watched->shaders.emplace_back(info->code, info->code + info->bytes / 4);
  return from_loader(vkCreateShaderModule, __func__)(device, info, allocator, made);
}

void vkCmdDispatch(void* commands, uint32_t x, uint32_t y, uint32_t z) {
  if (watched != nullptr) {
    ++watched->dispatches;
    watched->most_in_a_submission = std::max(watched->most_in_a_submission, ++watched->unsubmitted);
  }
  from_loader(vkCmdDispatch, __func__)(commands, x, y, z);
}

int vkQueueSubmit(void* queue, uint32_t count, const void* submissions, void* fence) {
  if (watched != nullptr) watched->unsubmitted = 0;
  return from_loader(vkQueueSubmit, __func__)(queue, count, submissions, fence);
}
}
// NOLINTEND(readability-identifier-naming)

namespace akin::test {
namespace {

/// Its parameter names the tests as those of the conformance suite are named.
class Driver : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    try {
      device_ =
          kernels::gpu::make_device(kernels::load_module(beside_tests("akin-vulkan.so")).open(0));
    } catch (const std::exception& error) {
      GTEST_SKIP() << error.what();
    }
    watched = &calls_;
  }

  void TearDown() override { watched = nullptr; }

  std::unique_ptr<kernels::Device> device_;
  Calls calls_;
};

TEST_P(Driver, IsToldToRoundFloatsWhereverItRoundsDoubles) {
  constexpr uint32_t kFourWordExecutionMode = 4 << 16 | 16;
  constexpr uint32_t kRoundingModeRte = 4462;
  kernels::self_test(*device_);
  int with_doubles = 0;
  for (const std::vector<uint32_t>& code : calls_.shaders) {
    std::multiset<uint32_t> widths;
    for (size_t at = 5; at < code.size(); at += code[at] >> 16) {
      if (code[at] == kFourWordExecutionMode && code[at + 2] == kRoundingModeRte)
        widths.insert(code[at + 3]);
    }
    if (!widths.contains(64)) continue;
    ++with_doubles;
    EXPECT_EQ(widths, (std::multiset<uint32_t>{32, 64}));
  }
  EXPECT_TRUE(with_doubles > 0 || !device_->info().is_software) << "lavapipe has doubles";
}

TEST_P(Driver, GetsALongAlignmentInShortSubmissions) {
  const kernels::AlignmentJob job({.query_length = 4000, .target_lengths = {20000}});
  std::vector<uint8_t> residues = job.query;
  residues.insert(residues.end(), job.targets.front().begin(), job.targets.front().end());
  const kernels::Pair pair{
      .query = 0, .query_length = 4000, .target = 4000, .target_length = 20000};
  device_->score_pairs(job.scoring, residues, {&pair, 1});
  EXPECT_GT(calls_.dispatches, 1);
  EXPECT_EQ(calls_.most_in_a_submission, 1);
}

INSTANTIATE_TEST_SUITE_P(On, Driver, testing::Values("vulkan"),
                         [](const auto& named) { return named.param; });

}  // namespace
}  // namespace akin::test
