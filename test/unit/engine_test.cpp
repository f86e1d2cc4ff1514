// The engine's use of the shared cache, its batching and routing, on the CPU.

#include "src/engine/engine.h"

#include "src/core/segment/packer.h"
#include "src/core/sequence/sequence_segment.h"
#include "src/protocol/cache/shared_cache.h"
#include "test/unit/support.h"

namespace akin::test {
namespace {

using protocol::SearchReply;
using protocol::SearchRequest;

class EngineTest : public testing::Test {
 protected:
  static constexpr size_t kDims = 2;
  static constexpr size_t kArenaBytes = 1 << 20;

  EngineTest() { cache_.arena().table().capacity = kArenaBytes; }

  static std::vector<std::byte> segment_of(const std::vector<float>& rows) {
    Packer packer(SIZE_MAX);
    for (size_t i = 0; i < rows.size(); i += kDims)
      packer.add(i, Row::of(std::span(rows).subspan(i, kDims)));
    return packer.flush()->bytes;
  }

  static SearchRequest request_for(const std::vector<SegmentId>& segments,
                                   std::vector<float> query = {}) {
    SearchRequest request;
    for (const SegmentId& id : segments) request.segments.push_back({id});
    if (!query.empty()) request.searches = {{.row = OwnedRow(query), .selection = {3}}};
    return request;
  }

  SegmentId load() {
    const SegmentId id = random_id();
    EXPECT_TRUE(cache_.write(cache_.add(id, segment_.size(), {}), 0, segment_));
    return id;
  }

  protocol::DeviceStatus cpu() { return engine_.status().devices.back(); }

  const std::vector<std::byte> segment_ = segment_of({30003, 0, 30001, 0, 30000, 0});
  protocol::SharedCache cache_{protocol::Arena::create(kArenaBytes)};
  engine::Engine engine_{
      "/nonexistent", cache_.file(), {.threads = 2}, [](const std::string& /*line*/) {}};
};

TEST_F(EngineTest, SearchesWhatTheCacheHoldsWholeAndReportsTheRest) {
  const SegmentId begun = random_id();
  ASSERT_TRUE(cache_.add(begun, segment_.size(), {}));
  SearchRequest request = request_for({begun, load(), random_id()}, {30000, 0});
  request.segments[2].end = UINT64_MAX;
  const SearchReply reply = engine_.search(request, {});
  EXPECT_FALSE(reply.put_off);
  ASSERT_EQ(reply.candidates.at(0).size(), 3);
  EXPECT_EQ(reply.candidates[0][0].segment, 1);
  ASSERT_EQ(reply.missing.size(), 2);
  EXPECT_EQ(reply.missing[0].position, 0);
  EXPECT_EQ(reply.missing[0].home.api, protocol::Api::kCpu);
  EXPECT_EQ(reply.missing[1].position, 2);
  EXPECT_FALSE(reply.missing[1].has_home());
  EXPECT_EQ(cpu().memory_used, protocol::whole_pages(segment_.size()));

  cache_.trim(UINT64_MAX);  // which no pin is left to prevent
  EXPECT_EQ(cpu().memory_used, 0);
}

TEST_F(EngineTest, PutsOffASearchWhoseSegmentsAreStillToCome) {
  SearchRequest request = request_for({load(), random_id()}, {30000, 0});
  request.may_load = true;
  EXPECT_TRUE(engine_.search(request, {}).put_off);
  request.segments[1].end = UINT64_MAX;  // so that it has no home
  EXPECT_FALSE(engine_.search(request, {}).put_off);
  request.needs_all = true;
  const SearchReply reply = engine_.search(request, {});
  EXPECT_TRUE(reply.put_off);
  EXPECT_TRUE(reply.candidates.at(0).empty());
}

TEST_F(EngineTest, ScoresAnAttachmentWithoutKeepingIt) {
  const SearchReply reply = engine_.search(request_for({random_id()}, {30000, 0}), segment_);
  EXPECT_EQ(reply.candidates.at(0).size(), 3);
  EXPECT_TRUE(reply.missing.empty());
  EXPECT_EQ(cpu().memory_used, 0);
}

TEST_F(EngineTest, MergesQueriesOfOneIndexIntoOneProduct) {
  const SegmentId shared = load();
  std::vector requests(20, request_for({shared}, {30000, 0}));
  requests.insert(requests.begin() + 7, request_for({load()}, {30000, 0}));
  size_t replies = 0;
  engine_.search_all(requests, [&](size_t /*request*/, const SearchReply& reply) {
    ++replies;
    ASSERT_EQ(reply.candidates.at(0).size(), 3);
    const float distances[] = {0, 1, 3};
    for (uint32_t i = 0; i < 3; ++i) {
      EXPECT_EQ(reply.candidates.at(0)[i].slot, 2 - i);
      EXPECT_NEAR(reply.candidates.at(0)[i].bound, distances[i], 0.01);
    }
  });
  EXPECT_EQ(replies, 21);
  EXPECT_EQ(cpu().jobs, 21);
  EXPECT_EQ(cpu().batches, 2);
}

TEST_F(EngineTest, SurvivesBadRequests) {
  EXPECT_NE(engine_.search(request_for({load()}, {1, 2, 3}), {}).outcome.failure, "");
  EXPECT_NE(
      engine_.search(request_for({random_id()}), std::span(segment_).first(100)).outcome.failure,
      "");
  EXPECT_EQ(cpu().problem, "");
}

TEST_F(EngineTest, RefusesADeviceThatItLacks) {
  SearchRequest request = request_for({});
  request.device.api = protocol::Api::kCuda;
  EXPECT_EQ(engine_.search(request, {}).outcome.failure,
            "Akin was installed without a cuda module");
}

TEST(SequenceShares, HoldEachRowOnceAndKeepBatchesWhole) {
  // Three sequences that lie alone, and then five full batches.
  const std::vector<uint8_t> letters(kMaxInterleavedLength + 1, 1);
  std::vector<Residues> rows(3, letters);
  rows.resize(3 + 5 * kernels::kBatchLanes, Residues(letters).first(10));
  PackedSegment packed{kSequenceShape, {}, std::vector<uint64_t>(rows.size())};
  encode_sequences(rows, packed);
  const PlacedSegment segment = view_segment(packed.bytes);

  kernels::cpu::CpuDevice device(2);
  Search query{.selection = {static_cast<uint32_t>(rows.size())}};
  query.strands.emplace_back().residues.assign(20, 1);
  const Search* searches[] = {&query};
  for (const Share first : {Share{0, 3, 2, false}, Share{0, 3, kernels::kBatchLanes, true}}) {
    std::vector<int> times(rows.size());
    for (query.share = first; query.share.number < first.count; ++query.share.number) {
      const SearchResults results = search(device, {&segment, 1}, searches);
      EXPECT_GE(results.rows, kernels::kBatchLanes);
      for (const Candidate& row : results.candidates.front()) ++times[row.slot];
    }
    EXPECT_EQ(times, std::vector(rows.size(), 1));
  }
}

}  // namespace
}  // namespace akin::test
