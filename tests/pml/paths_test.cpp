// The way that each kind of message takes. These jobs have no eager limit, which would make the way
// depend on how late a rank is.
#include <gtest/gtest.h>

#include <deque>

#include "harness/job.h"
#include "harness/meter.h"
#include "parcel.h"

namespace rondo::test {
namespace {

// Each rank sends so many messages to the next. All are announced before the first receive.
Meter pass_round_ring(int messages, const ParcelSpec& from, const ParcelSpec& into,
                      long* launches_to_send = nullptr) {
  const auto name_of = [&](int rank, int index) { return 1 + (rank * messages) + index; };
  std::deque<Parcel> out;
  std::deque<Parcel> in;
  for (int i = 0; i < messages; ++i) {
    out.emplace_back(from, name_of(world_rank(), i));
    in.emplace_back(into);
  }
  std::vector<MPI_Request> requests(2 * out.size());
  Meter meter;
  for (int i = 0; i < messages; ++i) out[i].isend(next_rank(), i, &requests[i]);
  must(MPI_Probe(previous_rank(), messages - 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
  if (launches_to_send != nullptr) {
    int done = 0;
    must(MPI_Testall(messages, requests.data(), &done, MPI_STATUSES_IGNORE));
    *launches_to_send = meter["launches"];
  }
  for (int i = 0; i < messages; ++i) in[i].irecv(previous_rank(), i, &requests[messages + i]);
  must(MPI_Waitall(2 * messages, requests.data(), MPI_STATUSES_IGNORE));
  meter.stop();
  for (int i = 0; i < messages; ++i) EXPECT_TRUE(in[i].holds(name_of(previous_rank(), i))) << i;
  return meter;
}

TEST(NearPaths, AHaloIsOneLaunch) {
  pass_round_ring(1, {4 * kKiB}, {4 * kKiB});
  const Meter meter = pass_round_ring(26, {4 * kKiB}, {4 * kKiB});
  EXPECT_EQ(meter["messages_kernel"], 52) << meter.summary();
  EXPECT_EQ(meter["messages_scratch"], 0);
  EXPECT_EQ(meter["launches"], 1);
}

TEST(NearPaths, OtherAllocatorsArePackedInOneLaunch) {
  for (const Memory memory : {Memory::kExact, Memory::kAsync, Memory::kVirtual, Memory::kManaged}) {
    long launches = 0;
    const Meter meter = pass_round_ring(6, {4 * kKiB, memory}, {4 * kKiB, memory}, &launches);
    EXPECT_EQ(meter["messages_scratch"], 12) << meter.summary();
    EXPECT_EQ(launches, 1);
  }
}

TEST(NearPaths, AStridedTypeIsCopiedStraightIntoAnother) {
  const long bytes = 100 * kShapedUnitBytes;
  const Meter meter = pass_round_ring(6, {bytes, Memory::kDevice, &shape_named("subarray")},
                                      {bytes, Memory::kDevice, &shape_named("indexed")});
  EXPECT_EQ(meter["messages_kernel"], 12) << meter.summary();
  EXPECT_EQ(meter["messages_scratch"], 0);
  EXPECT_EQ(meter["launches"], 1);
}

// The job has 2 MiB of scratch.
TEST(NearPaths, AMessageLargerThanTheScratchGoesInWindows) {
  const Meter meter = pass_round_ring(1, {5 * kMiB, Memory::kAsync}, {5 * kMiB});
  EXPECT_EQ(meter["messages_scratch"], 2) << meter.summary();
  EXPECT_GE(meter["launches"], 4);
}

TEST(NearPaths, AMappingIsOpenedOnce) {
  empty_pool();
  EXPECT_EQ(pass_round_ring(1, {kKiB}, {kKiB})["mappings_opened"], 1);
  EXPECT_EQ(pass_round_ring(1, {kKiB}, {kKiB})["mappings_opened"], 0);
}

TEST(NearPaths, HostMessagesAreNotCounted) {
  const Meter meter = pass_round_ring(3, {kKiB, Memory::kHost}, {kKiB, Memory::kPinned});
  EXPECT_EQ(meter["messages_"] + meter["launches"], 0) << meter.summary();
}

// A rank learns that its GPU is shared from the first message that it takes.
TEST(SharedGpuPaths, SmallMessagesAreNotPackedUnlessUnderMps) {
  pass_round_ring(1, {kMiB}, {kMiB});
  const Meter meter = pass_round_ring(6, {kKiB, Memory::kAsync}, {kKiB});
  EXPECT_EQ(meter[under_mps() ? "messages_scratch" : "messages_staged"], 12) << meter.summary();
}

// It needs a PML that takes device memory.
TEST(PassedPaths, ALoneMessageFromASmallAllocation) {
  const ParcelSpec spec{256 * kKiB, Memory::kExact};
  pass_round_ring(1, spec, spec);
  EXPECT_EQ(pass_round_ring(1, spec, spec)["messages_passed"], 2);
  EXPECT_EQ(pass_round_ring(6, spec, spec)["messages_scratch"], 8);
}

// The job says whether its PML takes device memory.
const char* far_counter() {
  return variable("RONDO_TEST_PATHS") == "passed" ? "messages_passed" : "messages_staged";
}

TEST(FarPaths, ContiguousMessagesOfAnySize) {
  for (const long bytes : {8L, 1021L, 256 * kKiB, (3 * kMiB) + 1}) {
    const ParcelSpec spec{bytes, Memory::kDevice};
    const Meter meter = pass_round_ring(5, spec, spec);
    EXPECT_EQ(meter[far_counter()], 10) << meter.summary();
    EXPECT_EQ(meter["messages_kernel"], 0);
  }
}

// A kernel packs it, or it goes through the host.
TEST(FarPaths, ContiguousMemoryWithoutAContextIsNeverGivenToThePml) {
  for (const Memory memory : {Memory::kAsync, Memory::kVirtual}) {
    const ParcelSpec spec{3 * kMiB, memory};
    const Meter meter = pass_round_ring(1, spec, spec);
    EXPECT_TRUE(meter["launches"] == 2 || meter["messages_staged"] == 2) << meter.summary();
  }
}

TEST(FarPaths, DerivedTypesArePackedByKernels) {
  const long bytes = 100 * kShapedUnitBytes;
  const Meter meter = pass_round_ring(1, {bytes, Memory::kDevice, &shape_named("vector")},
                                      {bytes, Memory::kAsync, &shape_named("struct")});
  EXPECT_EQ(meter[far_counter()], 2) << meter.summary();
  EXPECT_EQ(meter["launches"], 2);
}

// Without a CUDA-aware PML, it has nine chunks, of which three at most are packed together.
TEST(FarPaths, ALargeMessageIsPipelined) {
  const ParcelSpec spec{22000 * kShapedUnitBytes, Memory::kDevice, &shape_named("vector")};
  const Meter meter = pass_round_ring(1, spec, spec);
  EXPECT_EQ(meter[far_counter()], 2) << meter.summary();
  EXPECT_GE(meter["launches"], meter["messages_staged"] != 0 ? 3 : 2);
}

}  // namespace
}  // namespace rondo::test
