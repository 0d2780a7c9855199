// What a rank reads from shared memory cannot lead it outside the descriptor or its regions.
#include "engine/agree/descriptor.h"

#include <gtest/gtest.h>

#include <cstring>
#include <functional>
#include <random>

#include "engine/diag/watchdog.h"

namespace rondo::engine {
namespace {

constexpr int kRanks = 4;

// One contiguous input and one strided output in a region of 4 KiB, and scratch in another.
struct Posted {
  Posted() {
    header.presence = Presence::kDevice;
    header.inputs = header.outputs = header.layouts = 1;
    header.regions = 2;
    header.largest_block = 1024;
    header.inputs_in_scratch = true;
    header.scratch = {512, 1};
    header.scratch_bytes = 1024;
    regions[0].size = 4096;
    regions[1].size = 1536;
    layout.layout.axis_count = 1;
    layout.layout.axes[0] = {512, 1024};
    layout.bounds = {0, 1536};
  }

  Descriptor descriptor() const { return Descriptor(reinterpret_cast<const std::byte*>(this)); }
  bool is_sound() const { return descriptor().is_sound(sizeof(Posted), kRanks); }

  Header header;
  plan::BlockShape shapes[2] = {{1024, 3, 0}, {1024, plan::kEveryPeer, 0}};
  Location locations[2] = {{3072, 0}, {2560, 0, 0}};
  cuda::Region regions[2] = {};
  SharedLayout layout{};
};

TEST(Descriptor, IsUnsoundIfAnythingIsOneTooFar) {
  ASSERT_EQ(Posted().header.descriptor_bytes(), sizeof(Posted));
  ASSERT_TRUE(Posted().is_sound());
  const std::vector<std::function<void(Posted&)>> faults{
      [](Posted& posted) { ++posted.header.layouts; },
      [](Posted& posted) { ++posted.header.scratch.offset; },
      [](Posted& posted) { posted.header.scratch_bytes = 511; },
      [](Posted& posted) { ++posted.header.scratch_bytes; },
      [](Posted& posted) { posted.header.scratch.region = 2; },
      [](Posted& posted) { posted.header.fallback = Fallback::kEnd; },
      [](Posted& posted) { posted.header.signature.collective = Collective::kEnd; },
      [](Posted& posted) { --posted.header.largest_block; },
      [](Posted& posted) { ++posted.shapes[0].peer; },
      [](Posted& posted) { ++posted.locations[0].offset; },
      [](Posted& posted) { posted.locations[0].offset = UINT64_MAX; },
      [](Posted& posted) { ++posted.locations[1].offset; },
      [](Posted& posted) { ++posted.locations[1].layout; },
      [](Posted& posted) { posted.layout.layout.axis_count = Layout::kMaxAxes + 1; },
      [](Posted& posted) { posted.layout.layout.axes[0].bytes = 0; },
      [](Posted& posted) { posted.layout.layout.pieces = 64; }};
  for (size_t fault = 0; fault < faults.size(); ++fault) {
    Posted posted;
    faults[fault](posted);
    EXPECT_FALSE(posted.is_sound()) << fault;
  }
}

TEST(Descriptor, WithRandomBytesIsRefusedOrStaysInsideItsRegions) {
  int refused = 0;
  for (unsigned seed = 0; seed < 20000; ++seed) {
    std::mt19937 random(seed);
    Posted posted;
    for (unsigned i = 0; i <= seed % 4; ++i) {
      reinterpret_cast<unsigned char*>(&posted)[random() % sizeof(posted)] = random();
    }
    if (!posted.is_sound()) {
      ++refused;
      continue;
    }
    const Descriptor descriptor = posted.descriptor();
    for (size_t block = 0; block < descriptor.locations().size(); ++block) {
      const Location& location = descriptor.locations()[block];
      if (location.region == Location::kNone || location.layout != Location::kNone) continue;
      ASSERT_LT(location.region, descriptor.regions().size()) << seed;
      const uint64_t size = descriptor.regions()[location.region].size;
      ASSERT_LE(location.offset, size) << seed;
      // The last pair of a block may lack its padding.
      ASSERT_LE(descriptor.shapes()[block].bytes, size - location.offset + 4) << seed;
    }
  }
  EXPECT_GT(refused, 1000);
}

TEST(ListOfRanks, JoinsRunsAndCutsALongListShort) {
  EXPECT_EQ(list_of({0, 2, 3, 4, 7}), "0, 2-4, 7");
  std::vector<int> every_other;
  for (int rank = 0; rank < 10000; rank += 2) every_other.push_back(rank);
  const std::string text = list_of(every_other);
  EXPECT_LT(text.size(), 250U);
  EXPECT_EQ(text.substr(text.size() - 17), "102 and 4948 more");
}

}  // namespace
}  // namespace rondo::engine
