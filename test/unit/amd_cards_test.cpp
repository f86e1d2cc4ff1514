#include "kernels/gpu/amd_cards.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>

namespace akin::kernels::gpu {
namespace {

/// A copy of the driver's topology, with a CPU and three cards.
class AmdCards : public testing::Test {
 protected:
  void SetUp() override {
    for (const char* variable :
         {kVisible, "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES", "HSA_OVERRIDE_GFX_VERSION"})
      unsetenv(variable);
    for (const int version : {0, 90010, 100306, 120001}) add_node(version == 0 ? 0 : 64, version);
  }

  void TearDown() override {
    unsetenv(kVisible);
    std::filesystem::remove_all(nodes_);
  }

  void add_node(int simds, int version) {
    const auto node = nodes_ / std::to_string(count_++);
    std::filesystem::create_directories(node);
    std::ofstream(node / "properties")
        << "simd_count " << simds << "\nunique_id 18446744073709551615\ngfx_target_version "
        << version << "\n";
  }

  std::string visible_with(std::string_view architectures) {
    hide_unlisted_amd_cards(architectures, nodes_);
    const char* visible = std::getenv(kVisible);
    return visible != nullptr ? visible : "all";
  }

  static constexpr const char* kVisible = "ROCR_VISIBLE_DEVICES";
  std::filesystem::path nodes_ = testing::TempDir() + "akin-nodes-" + std::to_string(getpid());
  int count_ = 0;
};

TEST_F(AmdCards, HidesOnlyThoseWithNoCode) {
  EXPECT_EQ(visible_with("gfx90a,gfx1036,gfx1201"), "all");
  EXPECT_EQ(visible_with("gfx90a,gfx1030,gfx1201"), "0,2");
}

TEST_F(AmdCards, SaysWhyNoneIsLeft) {
  try {
    visible_with("gfx942");
    FAIL();
  } catch (const std::runtime_error& error) {
    EXPECT_STREQ(error.what(), "the module was built for gfx942, not gfx90a,gfx1036,gfx1201");
  }
}

TEST_F(AmdCards, LeavesTheAdministratorsChoice) {
  setenv(kVisible, "1", 1);
  EXPECT_EQ(visible_with("gfx942"), "1");
}

TEST_F(AmdCards, DoesNothingIfTheDriverDoesNotTell) {
  add_node(64, 0);
  EXPECT_EQ(visible_with("gfx942"), "all");
  std::filesystem::remove_all(nodes_);
  EXPECT_EQ(visible_with("gfx942"), "all");
}

}  // namespace
}  // namespace akin::kernels::gpu
