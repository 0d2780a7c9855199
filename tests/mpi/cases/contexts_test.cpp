// CUDA contexts, and a program's first steps. Each Fresh test needs a process in which CUDA has not
// been used.

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <iterator>
#include <thread>

#include "harness/check.h"
#include "harness/sum.h"

namespace rondo::test {
namespace {

constexpr long kCallBytes = 64 * kKiB;

// In new memory of the current context: once with no copy, and once through scratch.
void check_sums(const Communicator& communicator) {
  const Meter meter;
  for (const Memory kind : {Memory::kDevice, Memory::kManaged}) {
    const Allocation memory(2 * kCallBytes, kind);
    check_sum(communicator, {memory.data(), memory.data() + kCallBytes, kCallBytes},
              static_cast<int>(kind));
  }
  expect_kernel_calls(meter, 2);
}

long count_threads() {
  const std::filesystem::directory_iterator tasks("/proc/self/task");
  return std::distance(begin(tasks), end(tasks));
}

TEST(Fresh, HostCallsLeaveCudaAlone) {
  const long threads = count_threads();
  const Meter meter;
  const Communicator communicator = Communicator::everyone();
  for (Call call : ordinary_calls()) {
    call.choices = {all_in(Memory::kHost)};
    check_data(call, communicator);
  }
  must(MPI_Barrier(communicator.handle()));
  EXPECT_FALSE(cuda_is_initialized());
  EXPECT_EQ(count_threads(), threads);
  EXPECT_GT(meter["calls_host"], 0);
  expect_count(meter, "teams", 0);
  expect_kernel_calls(meter, 0);
}

// As under Slurm, every rank's GPU is number 0.
TEST(Fresh, EachRankMasksAllButItsOwnGpuAfterInit) {
  const long gpus = setting("SIMCUDA_GPUS", 1);
  setenv("CUDA_VISIBLE_DEVICES", std::to_string(world_rank() % gpus).c_str(), 0);
  select_gpu();
  const Communicator communicator = Communicator::everyone();
  check_sums(communicator);
  const Meter meter = check_data(Call("Alltoall"), communicator);
  expect_count(meter, gpus > 1 ? "algorithm_direct" : "algorithm_fused", 1);
}

TEST(Fresh, OneRankHasNoGpu) {
  const int deprived = world_size() - 1;
  if (world_rank() == deprived) {
    setenv("CUDA_VISIBLE_DEVICES", "", 1);
  } else {
    select_gpu();
  }
  std::vector<Call> calls = all_calls();
  for (Call& call : calls) {
    call.choices.assign(world_size(), Choices{});
    call.choices[deprived] = all_in(Memory::kHost);
  }
  const Communicator plain = Communicator::everyone();
  const Communicator graph = irregular_graph();
  for (const Call& call : calls) {
    const Communicator& communicator = suitable(*call.collective, plain, graph);
    Promise promise = promise_for(call, communicator);
    if (promise.open_mpi_gets_it_wrong) continue;
    // That rank has no kernels that could work on its host buffers.
    if (promise.path == Path::kKernel && promise.has_host_data) promise.path = Path::kStaged;
    if (promise.lacks_device_data) communicator.note_host_call(*call.collective);
    Trial trial(call, communicator);
    check_round(trial, promise);
  }
  check(Call("Allreduce"), Communicator::first(deprived));
}

// Ranks recognise repeated host calls by their own buffers, and by whether they have used CUDA. If
// one counted a call with the wrong size, or missed a device buffer, it would hang or crash.
TEST(Fresh, RanksWithAndWithoutCudaAskAtTheSameCalls) {
  const bool uses_cuda = world_rank() != 0;
  if (uses_cuda) select_gpu();
  const Meter total;
  for (Call call : ordinary_calls()) {
    if (call.form == Form::kPersistent) continue;
    const Communicator communicator = Communicator::everyone();
    const Meter meter;
    for (const Memory memory : {Memory::kHost, Memory::kDevice}) {
      call.choices.assign(world_size(), all_in(memory));
      call.choices[0] = all_in(Memory::kHost);
      for (const int count : {2, 200, 2}) {
        call.count = count;
        Trial trial(call, communicator);
        for (int repeat = 0; repeat < 6; ++repeat) {
          ASSERT_EQ(trial.attempt(), MPI_SUCCESS) << trial.description();
          trial.verify();
          trial.next_round();
        }
      }
    }
    const bool has_peers = call.collective->name != std::string("Reduce_local");
    EXPECT_EQ(meter["asks"] > 0, has_peers) << call.collective->name;
    EXPECT_TRUE(same_on_all_ranks(meter["asks"])) << call.collective->name;
  }
  EXPECT_GT(total["calls_host"], 0);
  EXPECT_GT(total["fallback_mixed"], 0);
  EXPECT_EQ(total["fallback_dormant"] > 0, uses_cuda);
  EXPECT_EQ(cuda_is_initialized(), uses_cuda);
}

TEST(Contexts, TheCallersStaysCurrentAndNoneAppearsOnOtherGpus) {
  CUcontext before = current_context();
  check_sums(Communicator::everyone());
  EXPECT_EQ(current_context(), before);
  for (int gpu = 0; gpu < visible_gpus(); ++gpu) {
    EXPECT_EQ(has_primary_context(gpu), gpu == world_rank() % visible_gpus()) << "GPU " << gpu;
  }
}

TEST(Contexts, TheCallingThreadHasNone) {
  const Communicator communicator = Communicator::everyone();
  const std::vector<std::vector<Choices>> residencies{
      {Choices{}}, {all_in(Memory::kAsync)}, {Choices{}, all_in(Memory::kHost)}};
  const Meter meter;
  for (const std::vector<Choices>& choices : residencies) {
    for (const Form form : kForms) {
      Call call("Allreduce", form);
      call.choices = choices;
      Trial trial(call, communicator);
      std::thread([&trial] {
        trial.start();
        trial.wait();
        EXPECT_EQ(current_context(), nullptr);
      }).join();
      trial.verify();
    }
  }
  expect_count(meter, "calls_kernel",
               (mixed_calls_are_staged(communicator) ? 2 : 3) * kForms.size());
}

TEST(Contexts, OneThatIsNotPrimaryComesAndGoes) {
  const Communicator communicator = Communicator::everyone();
  check_sums(communicator);
  for (const int parity : {0, 1}) {
    const auto context = world_rank() % 2 == parity ? std::make_unique<PrivateContext>() : nullptr;
    CUcontext before = current_context();
    check_sums(communicator);
    EXPECT_EQ(current_context(), before);
  }
  check_sums(communicator);
}

TEST(Contexts, RanksMoveToOtherGpusBetweenCalls) {
  if (visible_gpus() < 2) GTEST_SKIP();
  const Communicator communicator = Communicator::everyone();
  for (const int gpu : {world_rank(), 0, world_rank() + 1}) {
    must(cudaSetDevice(gpu % visible_gpus()));
    check_sums(communicator);
  }
}

TEST(Contexts, AnotherGpuIsCurrentDuringTheCall) {
  if (visible_gpus() < 2) GTEST_SKIP();
  Trial trial(Call("Allreduce"), Communicator::everyone());
  must(cudaSetDevice((world_rank() + 1) % visible_gpus()));
  CUcontext before = current_context();
  const Meter meter;
  trial.start();
  EXPECT_EQ(current_context(), before);
  select_gpu();
  trial.verify();
  expect_kernel_calls(meter, 1);
}

// As in a program that allocates before it chooses its GPU. With all ranks on GPU 0, one kernel
// would serve them.
TEST(Contexts, ManagedMemoryIsUsedOnTheCurrentGpu) {
  if (visible_gpus() < 2) GTEST_SKIP();
  const Communicator communicator = Communicator::everyone();
  must(cudaSetDevice(0));
  const Allocation managed(4 * kMiB, Memory::kManaged);
  select_gpu();
  const Allocation device(2 * kMiB);
  for (char* receive : {managed.data() + 2 * kMiB, device.data()}) {
    const Meter meter;
    check_sum(communicator, {managed.data(), receive, 2 * kMiB}, 1);
    expect_kernel_calls(meter, 1);
    expect_count(meter, "algorithm_fused", 0);
    expect_count(meter, "bytes_bounced", 0);
  }
}

TEST(Contexts, ResetBetweenCalls) {
  const Communicator communicator = Communicator::everyone();
  Call staged("Allreduce");
  staged.choices = {Choices{}, all_in(Memory::kHost)};
  for (const bool resets : {world_rank() == 0, world_rank() == world_size() - 1, false}) {
    check_sums(communicator);
    check(staged, communicator);
    if (!resets) continue;
    reset_device();
    select_gpu();
  }
}

// The last of its job, whose exit status is the rest of the check.
TEST(Contexts, ResetBeforeFinalize) {
  const Communicator communicator = Communicator::everyone();
  check_sums(communicator);
  reset_device();
}

// For a job whose ranks are each in a user namespace. A mapping is kept only through its owner's
// ledger, so the later calls show that the ranks share those too.
TEST(Rootless, RanksShareMemoryAndKeepTheirMappings) {
  const Communicator communicator = Communicator::everyone();
  const Allocation memory(4 * kMiB);
  const SumBuffers buffers{memory.data(), memory.data() + 2 * kMiB, 2 * kMiB};
  for (int round = 0; round < 3; ++round) check_sum(communicator, buffers, round);
  const Meter meter;
  check_sum(communicator, buffers, 3);
  expect_kernel_calls(meter, 1);
  for (const char* counter : {"calls_network", "calls_scratch", "mappings_opened"})
    expect_count(meter, counter, 0);
}

}  // namespace
}  // namespace rondo::test
