// Kernels that meet on the GPU. For jobs under MPS or with a GPU for each rank.

#include <gtest/gtest.h>

#include <deque>

#include "harness/check.h"
#include "harness/own_work.h"
#include "harness/signal.h"
#include "model/random.h"

namespace rondo::test {
namespace {

Call unmappable(Call call) {
  call.choices = {all_in(Memory::kAsync)};
  return call;
}

class DeviceSync : public testing::Test {
 protected:
  DeviceSync() {
    if (meeting_in_this_job() != Meeting::kOnTheGpu) abort_job("kernels cannot meet in this job");
    // The first call also sets the communicator up.
    check(unmappable(Call("Allreduce")), everyone_);
  }

  const Communicator everyone_ = Communicator::everyone();
};

// The counts are those of packets, of one window for each thread block, and of many.
TEST_F(DeviceSync, EveryCollectiveIsOneLaunchOnEachRank) {
  for (const int count : {1, 3001, 70001}) {
    for (Call call : with_in_place(ordinary_calls())) {
      if (call.form != Form::kBlocking || call.collective->route == Route::kLocal) continue;
      call.count = count;
      call.root = static_cast<int>(call.seed % world_size());
      const Meter meter = check(unmappable(call), everyone_);
      if (meter["calls_device_sync"] == 1) {
        EXPECT_LE(meter["launches"] - meter["launches_resumed"], 1) << describe(call, world_rank());
      }
    }
  }
}

// A word of data that looks like a flag, or like no packet at all, is still data.
TEST_F(DeviceSync, PacketsCarryEveryBitPattern) {
  const std::vector<std::uint32_t> words{0, 1, 0xffffffff, 0x80000000, 0x7fc00001, 0, 0, 1};
  const auto bytes = static_cast<int>(words.size() * sizeof(words[0]));
  const Allocation memory(bytes, Memory::kAsync);
  const Meter meter;
  for (int root = 0; root < world_size(); ++root) {
    upload(memory.data(),
           world_rank() == root ? words : std::vector<std::uint32_t>(words.size(), 7));
    must(MPI_Bcast(memory.data(), bytes, MPI_BYTE, root, everyone_.handle()));
    EXPECT_EQ(download<std::uint32_t>(memory.data(), words.size()), words);
  }
  expect_count(meter, "calls_device_sync", world_size());
}

// The late rank has agreed to the call, but makes no MPI call in which it could launch. The others'
// kernels must not keep their cudaDeviceSynchronize waiting for it.
TEST_F(DeviceSync, AKernelPausesForALatePeerAndThenGoesOn) {
  for (const int count : {5, 50000}) {
    Trial trial(unmappable(Call("Allreduce", Form::kPersistent, count)), everyone_);
    trial.start();
    trial.wait();
    trial.next_round();
    Signal late_has_started;
    Signal has_paused;
    const bool late = world_rank() == world_size() - 1;
    const Meter meter;
    if (late) {
      trial.start();
      must(cudaDeviceSynchronize());
      EXPECT_FALSE(trial.test());
      late_has_started.raise();
      ASSERT_TRUE(has_paused.await(world_size() - 1));
    } else {
      ASSERT_TRUE(late_has_started.await(1));
      trial.start();
      while (meter["launches"] == 0) trial.test();
      must(cudaDeviceSynchronize());
      has_paused.raise();
    }
    trial.wait();
    trial.verify();
    expect_count(meter, "calls_device_sync", 1);
    EXPECT_TRUE(on_any_rank(meter["launches_resumed"] > 0));
  }
}

// There are more of them than can run at once, so some kernels wait for ones that are not running.
TEST_F(DeviceSync, CallsOnManyCommunicatorsStartInAnotherOrderOnEachRank) {
  constexpr int kCommunicators = 7;
  std::deque<Trial> trials;
  for (int i = 0; i < kCommunicators; ++i) {
    const Communicator communicator = Communicator::everyone();
    check(unmappable(Call("Allreduce")), communicator);
    trials.emplace_back(
        unmappable(Call(i % 2 == 0 ? "Allreduce" : "Bcast", Form::kNonblocking, 9 << (2 * i))),
        communicator);
  }
  Random random(world_rank());
  for (int round = 0; round < 3; ++round) {
    const Meter meter;
    for (const int i : random.permutation(trials.size())) trials[i].start();
    for (Trial& trial : trials) trial.wait();
    expect_count(meter, "calls_device_sync", kCommunicators);
    for (Trial& trial : trials) {
      trial.verify();
      trial.next_round();
    }
  }
}

TEST_F(DeviceSync, RunsBesideAKernelThatWaitsForTheCall) {
  for (const StreamKind kind : kOtherStreams) {
    for (const Form form : kForms) {
      Trial trial(unmappable(Call("Allreduce", form, 30000)), everyone_);
      HeldKernel kernel(kind);
      const Meter meter;
      kernel.start();
      trial.start();
      trial.wait();
      kernel.expect_still_running();
      trial.verify();
      expect_count(meter, "calls_device_sync", 1);
    }
  }
}

TEST_F(DeviceSync, ARepeatedCallIsPlannedOnceAndReplayed) {
  constexpr int kRounds = 12;
  Trial trial(unmappable(Call("Allreduce", Form::kBlocking, 20000)), everyone_);
  const Meter meter;
  for (int round = 0; round < kRounds; ++round) {
    trial.start();
    trial.verify();
    trial.next_round();
  }
  expect_count(meter, "calls_device_sync", kRounds);
  EXPECT_LE(meter["plans"], 1);
  EXPECT_GT(meter["launches_replayed"], 0);
}

TEST_F(DeviceSync, HostBuffersOfEitherKindJoinInEveryForm) {
  for (const Memory memory : {Memory::kPinned, Memory::kHost}) {
    for (Call call : all_calls()) {
      if (call.collective->needs_topology() || call.collective->route != Route::kAllToAll) continue;
      if (call.collective->name == "Barrier") continue;
      call.choices.assign(world_size(), Choices{});
      call.choices[call.seed % world_size()] = all_in(memory);
      if (!promise_for(call, everyone_).open_mpi_gets_it_wrong)
        expect_kernel_calls(check(call, everyone_), 1);
    }
  }
}

}  // namespace
}  // namespace rondo::test
