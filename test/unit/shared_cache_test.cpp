// The segment cache in shared memory: its contents, its limit, its evictions and its pins.

#include "src/protocol/cache/shared_cache.h"

#include <sys/stat.h>
#include <unistd.h>

#include <thread>

#include "test/unit/support.h"

namespace akin::test {
namespace {

using protocol::Admission;
using protocol::page_bytes;
using protocol::SharedCache;

constexpr Admission kEager{.horizon = INT64_MAX, .patience_ms = 1000};

SegmentId id_of(uint32_t number) {
  return {7, 7, 7, number};
}

/// A part of a segment's bytes, which differ by segment and by place.
std::vector<std::byte> bytes_of(uint32_t number, size_t offset, size_t size) {
  std::vector<std::byte> bytes(size);
  for (size_t i = 0; i < size; ++i)
    bytes[i] = static_cast<std::byte>(1 + (size_t{number} * 31 + offset + i) % 251);
  return bytes;
}

/// As a search does. Returns whether it was a hit, after checking the bytes if the cache has them.
bool read(SharedCache& cache, uint32_t number, size_t segment_bytes, size_t offset, size_t size,
          const Admission& admission, protocol::Tick now = 0) {
  SharedCache::Pin pin = cache.find(id_of(number));
  const bool hit = pin && cache.has(pin, offset, size);
  if (!hit && cache.make_room(size, admission)) {
    if (!pin) pin = cache.add(id_of(number), segment_bytes, admission);
    if (pin) cache.write(pin, offset, bytes_of(number, offset, size));
  }
  if (pin) cache.touch(pin, now);
  if (pin && cache.has(pin, offset, size)) {
    EXPECT_TRUE(std::ranges::equal(cache.contents(pin).subspan(offset, size),
                                   bytes_of(number, offset, size)));
  }
  return hit;
}

class SharedCacheTest : public testing::Test {
 protected:
  SharedCacheTest() { set_pages(16); }

  void set_pages(size_t pages) { cache_.arena().table().capacity = pages * page_bytes; }
  size_t used_pages() const { return cache_.arena().table().used / page_bytes; }
  /// By the kernel's count.
  size_t allocated_pages() const {
    struct stat status = {};
    fstat(cache_.file(), &status);
    return (status.st_blocks * S_BLKSIZE - cache_.arena().table_bytes()) / page_bytes;
  }
  bool holds(uint32_t number) const { return static_cast<bool>(cache_.find(id_of(number))); }
  /// A whole segment, at a time that is later than any before.
  bool use(uint32_t number, size_t pages, const Admission& admission = kEager) {
    return read(cache_, number, pages * page_bytes, 0, pages * page_bytes, admission, ++now_);
  }

  SharedCache cache_{protocol::Arena::create(size_t{1} << 30)};
  protocol::Tick now_ = protocol::current_tick() + 1'000'000;
};

TEST_F(SharedCacheTest, HoldsOnlyThePagesThatWereWritten) {
  const size_t size = 3 * page_bytes + 100;
  read(cache_, 1, size, page_bytes, page_bytes, kEager);
  read(cache_, 1, size, 3 * page_bytes, 100, kEager);
  const SharedCache other{protocol::Descriptor(dup(cache_.file()))};
  const SharedCache::Pin pin = other.find(id_of(1));
  ASSERT_TRUE(pin);
  EXPECT_TRUE(other.has(pin, page_bytes + 5, page_bytes - 5));
  EXPECT_FALSE(other.has(pin, page_bytes - 1, 2));
  EXPECT_FALSE(other.has(pin, page_bytes, page_bytes + 1));
  EXPECT_FALSE(pin->is_complete());
  EXPECT_EQ(used_pages(), 2);
  read(cache_, 1, size, 0, size, kEager);
  EXPECT_TRUE(pin->is_complete());
  EXPECT_EQ(used_pages(), 4);
}

TEST_F(SharedCacheTest, EvictsTheLeastRecentlyUsedThatIsNotPinned) {
  for (const uint32_t number : {1, 2, 3, 4, 1}) use(number, 4);
  const SharedCache::Pin pin = cache_.find(id_of(2));
  use(5, 4);
  EXPECT_TRUE(holds(1) && holds(2) && !holds(3) && holds(4) && holds(5));
  cache_.trim(UINT64_MAX);
  EXPECT_EQ(used_pages(), 4);
  EXPECT_EQ(allocated_pages(), 4);
  EXPECT_TRUE(use(2, 4));
}

TEST_F(SharedCacheTest, KeepsWhatWasUsedSinceTheHorizon) {
  use(1, 8);
  use(2, 8);
  const Admission admission{.horizon = now_};
  use(3, 8, admission);
  use(4, 8, admission);
  EXPECT_TRUE(!holds(1) && holds(2) && holds(3) && !holds(4));
}

TEST_F(SharedCacheTest, AForgottenSegmentStaysOnlyWhileItIsPinned) {
  use(1, 4);
  use(2, 4);
  SharedCache::Pin pin = cache_.find(id_of(1));
  cache_.forget(id_of(1));
  cache_.forget(id_of(99));
  cache_.trim(0);
  EXPECT_TRUE(use(1, 4));
  pin = {};
  cache_.trim(0);
  EXPECT_TRUE(!holds(1) && holds(2));
  EXPECT_EQ(allocated_pages(), 4);
}

TEST_F(SharedCacheTest, DoesNotThrashAndStillLearnsANewWorkingSet) {
  constexpr Admission kOnCredit{.on_credit = true};
  constexpr int kReads = 6400;
  int hits = 0;
  // Going round four times its capacity, plain LRU would have no hit at all.
  for (int i = 0; i < kReads; ++i) hits += use(i % 64, 1, kOnCredit) ? 1 : 0;
  EXPECT_GT(hits, kReads / 5);
  for (int i = 0; i < kReads; ++i) use(100 + i % 16, 1, kOnCredit);
  for (int i = 0; i < 16; ++i) EXPECT_TRUE(holds(100 + i));
}

TEST_F(SharedCacheTest, DoesWithoutALockThatAStoppedProcessHolds) {
  use(1, 4);
  cache_.arena().table().locked = true;
  EXPECT_TRUE(use(1, 4, {}));
  use(2, 4, {});
  EXPECT_FALSE(holds(2));
}

TEST_F(SharedCacheTest, ReusesItsSlotsAndRanges) {
  constexpr size_t kSegmentBytes = size_t{8} << 20;  // 128 fill the file
  set_pages(1000);
  for (uint32_t number = 0; number < 1000; ++number) {
    read(cache_, number, kSegmentBytes, 0, page_bytes, kEager, ++now_);
    ASSERT_TRUE(holds(number));
  }
  EXPECT_LE(cache_.arena().table().slot_end, 130);
}

TEST_F(SharedCacheTest, HugePagesKeepTheBytesAndAreFreedInParts) {
  const size_t pages = protocol::kHugePageBytes / page_bytes / 4 * 3;
  set_pages(4 * pages);
  for (const uint32_t number : {1, 2, 3}) use(number, pages);
  EXPECT_FALSE(cache_.make_huge_pages(INFINITY));
  EXPECT_TRUE(cache_.arena().is_huge(cache_.arena().table_bytes()));
  cache_.forget(id_of(2));
  cache_.trim(0);
  EXPECT_FALSE(cache_.arena().is_huge(cache_.arena().table_bytes()));
  EXPECT_TRUE(use(1, pages) && use(3, pages));
  EXPECT_EQ(used_pages(), 2 * pages);
}

TEST_F(SharedCacheTest, ReadersSeeOnlyRightBytesWhileOthersFillAndEvict) {
  std::atomic<int> hits = 0;
  const auto work = [&](uint32_t seed) {
    std::mt19937 random(seed);
    for (int i = 0; i < 3000; ++i) {
      const uint32_t number = random() % 12;
      hits +=
          read(cache_, number, 4 * page_bytes, random() % 3 * page_bytes, 2 * page_bytes, kEager)
              ? 1
              : 0;
      if (i % 50 == 0) cache_.forget(id_of(number));
      if (i % 200 == 0) cache_.trim(0);
    }
  };
  {
    const std::jthread threads[] = {std::jthread(work, 1), std::jthread(work, 2),
                                    std::jthread(work, 3)};
  }
  EXPECT_GT(hits, 0);
  EXPECT_LE(used_pages(), 16);
  EXPECT_EQ(allocated_pages(), used_pages());
  cache_.trim(UINT64_MAX);
  EXPECT_EQ(used_pages(), 0);
}

TEST(Arena, RefusesAnotherFile) {
  EXPECT_THROW(protocol::Arena(protocol::socket_pair().first.get(), protocol::Arena::Role::kServer),
               std::system_error);
}

}  // namespace
}  // namespace akin::test
