// Where the buffers are: each allocator, and ranks that differ.

#include <gtest/gtest.h>

#include <numeric>

#include "harness/check.h"
#include "harness/sum.h"

namespace rondo::test {
namespace {

const Choices kOnHost = all_in(Memory::kHost);
const Choices kOnDevice = all_in(Memory::kDevice);

constexpr std::array kAllocators{Memory::kDevice, Memory::kAsync, Memory::kVirtual,
                                 Memory::kManaged, Memory::kManagedOnHost};

void check_all_with(const std::vector<Choices>& choices) {
  std::vector<Call> calls = all_calls();
  for (Call& call : calls) call.choices = choices;
  check_each(calls);
}

TEST(Allocators, EachOnAllRanks) {
  const Communicator communicator = Communicator::everyone();
  for (const Memory memory : kAllocators) {
    for (const char* name : {"Allreduce", "Alltoall"}) {
      for (const int count : {1, 20011}) {
        Call call(name, Form::kBlocking, count);
        call.choices = {all_in(memory)};
        check(call, communicator);
      }
    }
  }
}

TEST(Allocators, StreamOrderedInEveryCollective) { check_all_with({all_in(Memory::kAsync)}); }

TEST(Allocators, ADifferentOneForEachRankAndBuffer) {
  std::vector<Call> calls = all_calls();
  std::size_t turn = 0;
  for (Call& call : calls) {
    call.choices.clear();
    for (int rank = 0; rank < world_size(); ++rank) {
      call.choices.push_back({{kAllocators[(turn + rank) % kAllocators.size()]},
                              {kAllocators[((turn / 5) + rank) % kAllocators.size()]}});
    }
    ++turn;
  }
  check_each(calls);
}

TEST(Allocators, PinnedMemoryIsHostMemory) {
  Call call("Allreduce");
  call.choices = {all_in(Memory::kPinned), kOnHost};
  expect_kernel_calls(check(call, Communicator::everyone()), 0);
  call.choices = {all_in(Memory::kPinned), kOnDevice};
  check(call, Communicator::everyone());
}

TEST(Allocators, AVirtualChunkIsRemappedBetweenCalls) {
  constexpr long kBytes = 128 * kKiB;
  const Communicator communicator = Communicator::everyone();
  VirtualRange send(kBytes);
  VirtualRange receive(kBytes);
  const Meter meter;
  for (int round = 0; round < 3; ++round) {
    check_sum(communicator, {send.seam() - kKiB, receive.seam() - kKiB, kBytes}, round);
    (world_rank() % 2 == 0 ? send : receive).replace_second_chunk();
  }
  expect_kernel_calls(meter, 3);
  expect_count(meter, communicator.share_a_node(0, 1) ? "calls_scratch" : "calls_network", 3);
}

TEST(Residency, AllOnTheHost) { check_all_with({kOnHost}); }

TEST(Residency, OneRankOnTheHost) {
  std::vector<Call> calls = all_calls();
  for (Call& call : calls) {
    call.choices.assign(world_size(), kOnDevice);
    call.choices[call.seed / 3 % world_size()] = kOnHost;
  }
  check_each(calls);
}

TEST(Residency, SendOnOneSideAndReceiveOnTheOther) {
  check_all_with({{{Memory::kHost}, {Memory::kDevice}}, {{Memory::kDevice}, {Memory::kHost}}});
}

// For a job with Open MPI's vector operators, which saturate these sums. It also compares the other
// types with the wrong sign. The calls on host buffers before would let a schedule fall dormant.
TEST(OpenMpisWrongReductions, AreRightOnceAGpuIsInvolved) {
  const std::vector<std::pair<const char*, Op>> reductions{{"MPI_INT8_T", Op::kSum},
                                                           {"MPI_UINT16_T", Op::kSum},
                                                           {"MPI_UNSIGNED_LONG", Op::kMax},
                                                           {"MPI_OFFSET", Op::kMin}};
  const Communicator everyone = Communicator::everyone();
  std::vector<int> others(world_size() - 1);
  std::iota(others.begin(), others.end(), 1);
  const Communicator two_groups = Communicator::between({0}, others);
  for (const auto& [element, op] : reductions) {
    for (const Form form : kForms) {
      for (const char* name : {"Allreduce", "Reduce_scatter_block", "Reduce_local"}) {
        Call call(name, form, 300);
        const bool is_local = call.collective->route == Route::kLocal;
        if (is_local && form != Form::kBlocking) continue;
        call.element = &element_named(element);
        call.op = op;
        call.choices = {kOnHost};
        for (int i = 0; i < 5; ++i) EXPECT_EQ(Trial(call, everyone).attempt(), MPI_SUCCESS);
        call.choices.assign(world_size(), kOnHost);
        call.choices[is_local ? world_rank() : 0].send.memory = Memory::kDevice;
        check_data(call, everyone);
        if (call.collective->name == "Allreduce") check_data(call, two_groups);
      }
    }
  }
}

TEST(Residency, ChangesAtEveryCall) {
  const Communicator communicator = Communicator::everyone();
  constexpr int kPatterns = 8;
  for (const Form form : {Form::kBlocking, Form::kNonblocking}) {
    for (int turn = 0; turn < 3 * kPatterns; ++turn) {
      Call call("Allreduce", form);
      call.seed = turn;
      call.choices.clear();
      for (const int bit : {1, 2, 4}) {
        call.choices.push_back((turn * 3 & bit) != 0 ? kOnHost : kOnDevice);
      }
      check(call, communicator);
    }
  }
}

// Python and Fortran programs pass whatever is at hand for a buffer that MPI will not touch.
TEST(Residency, AHostBufferThatIsNotUsedDoesNotMatter) {
  const Communicator communicator = Communicator::everyone();
  for (const Form form : kForms) {
    for (const char* name : {"Reduce", "Gather"}) {
      Call call(name, form);
      call.choices.assign(world_size(), {{Memory::kDevice}, {Memory::kHost}});
      call.choices[call.root] = kOnDevice;
      expect_kernel_calls(check(call, communicator), 1);
    }
    Call call("Alltoallv", form);
    call.silent_rank = 0;
    call.choices.assign(world_size(), kOnDevice);
    call.choices[call.silent_rank] = kOnHost;
    expect_kernel_calls(check(call, communicator), 1);
  }
}

// Returns how many times the ranks agreed.
long run_on_host(Call call, const Communicator& communicator, int times) {
  call.choices = {kOnHost};
  Trial trial(call, communicator);
  // coll/han makes calls of its own in its first Allreduce. No test here uses this class of size.
  std::array<int, 256> zeros{};
  must(MPI_Allreduce(MPI_IN_PLACE, zeros.data(), zeros.size(), MPI_INT, MPI_SUM,
                     communicator.handle()));
  const Meter meter;
  for (int i = 0; i < times; ++i) {
    trial.start();
    trial.wait();
  }
  trial.verify();
  expect_count(meter, "calls_host", times);
  return meter["asks"];
}

TEST(Dormancy, ALongRunOfHostCallsSeldomAsks) {
  constexpr int kCalls = 1000;
  for (const Form form : {Form::kBlocking, Form::kNonblocking}) {
    const Communicator communicator = Communicator::everyone();
    const Call call("Allreduce", form, 2);
    check(call, communicator);
    run_on_host(call, communicator, kCalls);
    const long asks = run_on_host(call, communicator, kCalls);
    if (ranks_always_agree()) {
      EXPECT_EQ(asks, kCalls);
    } else {
      EXPECT_LE(asks, kCalls / 50);
    }
  }
}

TEST(Dormancy, DeviceCallsReachTheKernelsAndStayThere) {
  const int most_staged = ranks_always_agree() ? 0 : 256;
  for (const Form form : {Form::kBlocking, Form::kNonblocking}) {
    const Communicator communicator = Communicator::everyone();
    const Call call("Allreduce", form, 2);
    run_on_host(call, communicator, 1000);
    Trial trial(call, communicator);
    const Meter meter;
    for (int i = 0; i < most_staged + 10; ++i) {
      const bool awake = meter["calls_kernel"] > 0;
      const Meter one_call;
      trial.start();
      trial.wait();
      if (awake) expect_kernel_calls(one_call, 1);
      if (i % 64 == 0) trial.verify();
    }
    EXPECT_LE(meter["calls_staged"], most_staged);
    EXPECT_EQ(meter["calls_staged"] + meter["calls_kernel"], most_staged + 10);
    EXPECT_EQ(meter["fallback_dormant"], meter["calls_staged"]);
  }
}

TEST(Dormancy, OtherCollectivesSizesAndPersistentRequestsAreNotAffected) {
  const Communicator communicator = Communicator::everyone();
  run_on_host(Call("Allreduce", Form::kBlocking, 2), communicator, 300);
  for (const Call& call :
       {Call("Bcast", Form::kBlocking, 2), Call("Allreduce", Form::kNonblocking, 2),
        Call("Allreduce", Form::kPersistent, 2), Call("Allreduce", Form::kBlocking, 100000)}) {
    expect_kernel_calls(check_data(call, communicator), 1);
  }
}

}  // namespace
}  // namespace rondo::test
