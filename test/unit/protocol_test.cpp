#include <gtest/gtest.h>

#include <algorithm>

#include "src/protocol/messages.h"

namespace akin::protocol {
namespace {

TEST(Protocol, CarriesMessagesOfAnySize) {
  const auto [ours, theirs] = socket_pair();
  for (const size_t bytes : {0, 1, 60000, 65536, 5 << 20}) {
    SearchRequest request;
    request.segments = {{random_id()}, {random_id()}};
    request.searches = {{.row = OwnedRow(std::array{1.0F, 2.0F, 3.0F}), .selection = {7, 0.5F}}};
    std::vector<std::byte> attachment(bytes);
    for (size_t i = 0; i < bytes; ++i) attachment[i] = static_cast<std::byte>(i % 251);

    EXPECT_FALSE(receive_message(theirs.get()));
    send(ours.get(), request, {attachment});
    const Message message = receive_message(theirs.get()).value();
    const auto received = decode<SearchRequest>(message);
    EXPECT_EQ(received.segments, request.segments);
    EXPECT_EQ(received.searches.at(0).row, request.searches[0].row);
    EXPECT_EQ(received.searches.at(0).selection.limit, 0.5F);
    EXPECT_TRUE(std::ranges::equal(message.attachment, attachment));
  }
}

TEST(Protocol, RefusesCutOrMistypedMessages) {
  const auto [ours, theirs] = socket_pair();
  StatusReply reply;
  reply.devices.resize(2);
  reply.devices[1].problem = "overheated";
  send(ours.get(), reply);
  Message message = receive_message(theirs.get()).value();
  EXPECT_EQ(decode<StatusReply>(message).devices[1].problem, "overheated");
  EXPECT_THROW(decode<SearchReply>(message), ChannelError);
  while (!message.body.empty()) {
    message.body = message.body.first(message.body.size() - 1);
    EXPECT_THROW(decode<StatusReply>(message), ChannelError);
  }
}

TEST(Protocol, ReportsAPeerThatHasGone) {
  auto [ours, theirs] = socket_pair();
  theirs = Descriptor();
  EXPECT_THROW(receive_message(ours.get()), ChannelError);
  EXPECT_THROW(send(ours.get(), StatusRequest()), ChannelError);
}

TEST(DeviceChoice, ReadsOnlyWellFormedNames) {
  for (const char* name : {"auto", "cpu", "cuda", "cuda:1", "hip:0", "vulkan:12"}) {
    EXPECT_EQ(DeviceChoice::parse(name).value().text(), name);
  }
  EXPECT_EQ(DeviceChoice::parse("CUDA").value().api, Api::kCuda);
  for (const char* name : {"", "gpu", "cud", "cuda:", "cuda:-1", "cuda:1x", "auto:0", "cpu:0"}) {
    EXPECT_FALSE(DeviceChoice::parse(name)) << name;
  }
}

}  // namespace
}  // namespace akin::protocol
