#include "kernels/gpu/pool.h"

#include "test/unit/support.h"

namespace akin::test {
namespace {

class PoolTest : public testing::Test {
 protected:
  size_t allocations_ = 0;
  size_t largest_ = SIZE_MAX;
  kernels::gpu::Pool pool_{[this](size_t bytes) {
    if (bytes > largest_) throw std::bad_alloc();
    ++allocations_;
    return kernels::DeviceBytes(new std::byte[bytes], std::default_delete<std::byte[]>());
  }};
};

TEST_F(PoolTest, NeverOverlapsAndGivesAllBack) {
  std::mt19937 random(1);
  std::vector<std::pair<kernels::DeviceBytes, size_t>> held(300);
  for (size_t turn = 0; turn < 20000; ++turn) {
    const size_t i = random() % held.size();
    auto& [memory, bytes] = held[i];
    const auto mark = static_cast<std::byte>(i);
    ASSERT_EQ(std::count(memory.get(), memory.get() + bytes, mark), bytes);
    memory.reset();
    memory = pool_.allocate(bytes = random() % 5000);
    std::fill_n(memory.get(), bytes, mark);
  }
  EXPECT_LT(allocations_, 2000);
  EXPECT_LT(pool_.bytes(), 300 * 2500 * 3 / 2);
  held.clear();
  pool_.shrink();
  EXPECT_EQ(pool_.bytes(), 0);
}

TEST_F(PoolTest, AsksForLessWhenASlabDoesNotFit) {
  const auto large = pool_.allocate(1 << 20);
  largest_ = 1024;
  EXPECT_NE(pool_.allocate(1000), nullptr);
  EXPECT_THROW(pool_.allocate(2000), std::bad_alloc);
}

}  // namespace
}  // namespace akin::test
