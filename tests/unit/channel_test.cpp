#include "net/channel.h"

#include <gtest/gtest.h>

#include <cstring>
#include <thread>
#include <vector>

#include "base/error.h"
#include "net/segment.h"

namespace rondo::net {
namespace {

constexpr size_t kCapacity = 300;

TEST(Channel, DeliversEveryMessageToEveryRank) {
  constexpr int kRanks = 3;
  const Segment segment(Channel::bytes_for(kRanks, kCapacity));
  // Some lines change from call to call and some do not.
  const auto message_of = [](int rank, Sequence call) {
    std::vector<std::byte> bytes(kCapacity, static_cast<std::byte>(rank));
    bytes[call * 37 % kCapacity] = static_cast<std::byte>(call);
    return bytes;
  };
  const auto take_part = [&](int rank) {
    Channel channel(segment.data(), rank, kRanks, kCapacity);
    for (int round = 0; round < 2000; ++round) {
      const Sequence call = channel.reserve();
      const std::vector<std::byte> mine = message_of(rank, call);
      while (!channel.can_post(call)) std::this_thread::yield();
      channel.post(call, mine);
      channel.set_tick(call, call + 1);
      while (!channel.all_posted(call)) std::this_thread::yield();
      for (int peer = 0; peer < kRanks; ++peer) {
        while (channel.tick(peer, call) == 0) std::this_thread::yield();
        EXPECT_EQ(channel.tick(peer, call), call + 1);
        EXPECT_EQ(
            std::memcmp(channel.message(peer, call), message_of(peer, call).data(), kCapacity), 0);
      }
      channel.retire(call);
    }
  };
  std::thread first(take_part, 1);
  std::thread second(take_part, 2);
  take_part(0);
  first.join();
  second.join();
}

TEST(Channel, KeepsASlotUntilEveryRankHasRetiredItsCall) {
  const Segment segment(Channel::bytes_for(2, kCapacity));
  Channel fast(segment.data(), 0, 2, kCapacity);
  Channel slow(segment.data(), 1, 2, kCapacity);
  EXPECT_TRUE(fast.can_post(Channel::kDepth - 1));
  fast.retire(0);
  fast.retire(1);
  slow.retire(1);
  EXPECT_FALSE(fast.can_post(Channel::kDepth));
  slow.retire(0);
  EXPECT_TRUE(fast.can_post(Channel::kDepth + 1));
  EXPECT_FALSE(fast.can_post(Channel::kDepth + 2));
}

TEST(Segment, IsSharedOnlyThroughItsExactAddress) {
  Segment created(4096);
  const Segment attached(created.address(), 4096);
  created.data()[7] = std::byte{42};
  EXPECT_EQ(attached.data()[7], std::byte{42});

  SegmentAddress stranger = created.address();
  ++stranger.token;
  EXPECT_THROW(Segment(stranger, 4096), NeedsFallback);
  created.close_to_newcomers();
  EXPECT_THROW(Segment(created.address(), 4096), NeedsFallback);
}

}  // namespace
}  // namespace rondo::net
