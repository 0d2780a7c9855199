// The cache of peers' memory, and the work that a repeated call must not do again.

#include <gtest/gtest.h>

#include "harness/check.h"
#include "harness/sum.h"

namespace rondo::test {
namespace {

constexpr long kSmallSumBytes = 256 * kKiB;

// Large enough that the driver does not pack several into one block.
constexpr long kOwnBlockBytes = 2 * kMiB;

class Mappings : public testing::Test {
 protected:
  void sum_in(const Allocation& memory, int round) const {
    check_sum(communicator_, {memory.data(), memory.data() + kSmallSumBytes, kSmallSumBytes},
              round);
  }

  const Communicator communicator_ = Communicator::everyone();
};

long still_open(const Meter& meter) { return meter["mappings_opened"] - meter["mappings_closed"]; }

TEST_F(Mappings, OneRankFreesAndAllocatesAtTheSameAddress) {
  auto memory = std::make_unique<Allocation>(kOwnBlockBytes);
  const Meter meter;
  for (int round = 0; round <= world_size(); ++round) {
    sum_in(*memory, round);
    if (world_rank() != round) continue;
    memory.reset();
    memory = std::make_unique<Allocation>(kOwnBlockBytes);
  }
  expect_kernel_calls(meter, world_size() + 1);
}

TEST_F(Mappings, BuffersInOneAllocationShareOneMapping) {
  const Allocation memory(8 * kSmallSumBytes);
  sum_in(memory, 0);
  const Meter meter;
  for (int round = 1; round < 8; ++round) {
    char* send = memory.data() + (round * kSmallSumBytes);
    check_sum(communicator_, {send, send - kSmallSumBytes, kSmallSumBytes}, round);
  }
  expect_kernel_calls(meter, 7);
  expect_count(meter, "mappings_opened", 0);
}

// Rank 0 opens the last rank's allocation for itself, before Rondo does and after.
TEST_F(Mappings, TheProgramHasTheSameHandleOpen) {
  const int owner = world_size() - 1;
  const Allocation memory(kOwnBlockBytes);
  cudaIpcMemHandle_t handle{};
  must(cudaIpcGetMemHandle(&handle, memory.data()));
  must(MPI_Bcast(&handle, sizeof handle, MPI_BYTE, owner, MPI_COMM_WORLD));
  const Meter meter;
  for (int round = 0; round < 4; round += 2) {
    void* theirs = nullptr;
    if (world_rank() == 0)
      must(cudaIpcOpenMemHandle(&theirs, handle, cudaIpcMemLazyEnablePeerAccess));
    sum_in(memory, round);
    if (world_rank() == 0) {
      EXPECT_EQ(download<int>(static_cast<char*>(theirs) + kSmallSumBytes, 4),
                download<int>(memory.data() + kSmallSumBytes, 4));
      must(cudaIpcCloseMemHandle(theirs));
    }
    sum_in(memory, round + 1);
  }
  expect_kernel_calls(meter, 4);
}

TEST_F(Mappings, RoundsOfAllocateCallFreeLeaveNoneBehind) {
  const int rounds = static_cast<int>(setting("RONDO_TEST_ROUNDS", on_simulator() ? 1000 : 100));
  const Meter meter;
  for (int round = 0; round < rounds; ++round) {
    const Allocation memory(kOwnBlockBytes);
    check_sum(communicator_, {memory.data(), memory.data() + kSmallSumBytes, 4 * kKiB}, round);
  }
  expect_kernel_calls(meter, rounds);
  EXPECT_LE(still_open(meter), 4 * world_size());
}

TEST_F(Mappings, ARepeatedCallSetsNothingUp) {
  Trial trial(Call("Allreduce", Form::kBlocking, 50000), communicator_);
  trial.start();
  // A sweep may close earlier tests' mappings at any call. Had this one's been closed, the next
  // round would open them again.
  for (int round = 0; round < 2; ++round) {
    trial.next_round();
    const Meter meter;
    trial.start();
    trial.verify();
    expect_kernel_calls(meter, 1);
    for (const char* counter : {"teams", "mappings_opened", "calls_scratch"})
      expect_count(meter, counter, 0);
  }
}

TEST_F(Mappings, APersistentRequestPlansAndMapsOnce) {
  const Communicator graph = irregular_graph();
  for (const Call& call : all_calls()) {
    if (call.form != Form::kPersistent) continue;
    Trial trial(call, suitable(*call.collective, communicator_, graph));
    trial.start();
    trial.wait();
    trial.next_round();
    const Meter meter;
    trial.start();
    trial.wait();
    trial.verify();
    EXPECT_EQ(meter["calls_kernel"], 1) << trial.description();
    EXPECT_EQ(meter["plans"] + meter["mappings_opened"], 0)
        << trial.description() << meter.summary();
  }
}

// Only the last rank's buffer changes, so the others must notice that their plans do not fit.
TEST_F(Mappings, CallsThatRecurReuseTheirPlans) {
  const Allocation usual(kOwnBlockBytes);
  const Allocation other(kOwnBlockBytes);
  const Allocation& second = world_rank() == world_size() - 1 ? other : usual;
  const Meter meter;
  for (int round = 0; round < 8; ++round) sum_in(round % 2 == 0 ? usual : second, round);
  expect_kernel_calls(meter, 8);
  expect_count(meter, "plans", 2);
}

TEST_F(Mappings, OnlyTheLowestRankOfEachGpuLaunches) {
  const bool lowest = communicator_.is_lowest_on_its_gpu(communicator_.rank());
  const Call call("Allreduce", Form::kBlocking, 100000);
  check(call, communicator_);
  const Meter meter = check(call, communicator_);
  EXPECT_EQ(meter["launches"] > 0, lowest);
  if (lowest) {
    EXPECT_GT(meter["bytes_moved"], 0);
  }
}

// For a job with coll_rondo_zero_copy=0.
TEST(NoZeroCopy, TheProgramsMemoryIsNeverMapped) {
  const Communicator communicator = Communicator::everyone();
  check(Call("Allreduce", Form::kBlocking, kSmallSumBytes / 4), communicator);
  const Allocation memory(kOwnBlockBytes);
  const Meter meter;
  check_sum(communicator, {memory.data(), memory.data() + kSmallSumBytes, kSmallSumBytes}, 0);
  expect_count(meter, "calls_scratch", 1);
  expect_count(meter, "mappings_opened", 0);
}

}  // namespace
}  // namespace rondo::test
