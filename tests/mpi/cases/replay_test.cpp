// Calls that repeat, whose launches become CUDA graphs.

#include <gtest/gtest.h>

#include "harness/check.h"
#include "harness/sum.h"

namespace rondo::test {
namespace {

// A call that does not block takes one of two streams, and each has its own graphs.
constexpr int kRepeats = 20;

void run_next_round(Trial& trial) {
  trial.start();
  trial.wait();
  trial.verify();
  trial.next_round();
}

bool any_rank_replayed(const Meter& meter) { return on_any_rank(meter["launches_replayed"] > 0); }

TEST(Replay, RepeatedCallsTakeNewDataEachTime) {
  const Communicator communicator = Communicator::everyone();
  Call derived("Alltoall");
  use_derived_shapes(derived, 0);
  std::vector<Call> calls{derived, Call("Reduce_local"), Call("Scan"), Call("Allgatherv")};
  for (const Form form : kForms) calls.emplace_back("Allreduce", form, 5000);
  for (const Call& call : calls) {
    Trial trial(call, communicator);
    run_next_round(trial);
    Meter plain;
    run_next_round(trial);
    plain.stop();
    const Meter meter;
    for (int round = 0; round < kRepeats; ++round) run_next_round(trial);
    expect_kernel_calls(meter, kRepeats);
    expect_count(meter, "bytes_moved", kRepeats * plain["bytes_moved"]);
    expect_count(
        meter, "launches",
        kRepeats * (plain["launches"] - plain["launches_resumed"]) + meter["launches_resumed"]);
    EXPECT_TRUE(any_rank_replayed(meter)) << trial.description();
  }
}

TEST(Replay, CallsOnTheSameBuffersAreToldApart) {
  const Communicator communicator = Communicator::everyone();
  constexpr long kHalf = 4 * kKiB;
  const Allocation memory(2 * kHalf);
  // Its plan outlives its graph.
  Trial veteran(Call("Allreduce"), Communicator::everyone());
  for (int round = 0; round < kRepeats; ++round) run_next_round(veteran);
  // The first call of a communicator may take another stream.
  check_sum(communicator, {memory.data(), memory.data() + kHalf, kHalf}, 0);
  // More kinds than are kept, so that graphs are dropped and made again.
  for (long bytes = 4; bytes <= kHalf / 2 + 64; bytes += 4) {
    const Meter meter;
    const SumBuffers sum{memory.data(), memory.data() + kHalf, bytes};
    for (int round = 0; round < 8; ++round) check_sum(communicator, sum, round);
    EXPECT_TRUE(any_rank_replayed(meter)) << bytes;
    check_sum(communicator, {memory.data() + kHalf, memory.data(), bytes}, 1);
  }
  const Meter meter;
  run_next_round(veteran);
  expect_kernel_calls(meter, 1);
  expect_count(meter, "launches_replayed", 0);
}

// For a job with coll_rondo_graphs=0, or whose driver makes no graphs.
TEST(NoReplay, RepeatedCallsAreLaunchedPlainly) {
  Trial trial(Call("Allreduce"), Communicator::everyone());
  const Meter meter;
  for (int round = 0; round < kRepeats; ++round) run_next_round(trial);
  expect_kernel_calls(meter, kRepeats);
  expect_count(meter, "launches_replayed", 0);
}

}  // namespace
}  // namespace rondo::test
