// What may happen while a call is under way, in MPI and on the device.

#include <gtest/gtest.h>

#include <chrono>
#include <deque>
#include <thread>

#include "harness/check.h"
#include "harness/signal.h"
#include "model/random.h"

namespace rondo::test {
namespace {

std::vector<Call> calls_in(Form form) {
  std::vector<Call> calls;
  for (const Call& call : all_calls()) {
    if (call.form == form) calls.push_back(call);
  }
  return calls;
}

class Progress : public testing::Test {
 protected:
  const Communicator& communicator_for(const Call& call) const {
    return suitable(*call.collective, plain_, graph_);
  }

  // Three dozen calls, some of which go through scratch.
  std::deque<Trial> prepare_many(Form form) const {
    std::deque<Trial> trials;
    for (Call call : calls_in(form)) {
      if (trials.size() % 3 == 1) call.choices = {Choices{}, all_in(Memory::kAsync)};
      if (trials.size() % 4 == 1) call.count = 9001;
      trials.emplace_back(call, communicator_for(call));
    }
    return trials;
  }

  const Communicator plain_ = Communicator::everyone();
  const Communicator graph_ = irregular_graph();
};

// Rank 1 enters the collective only once messages have passed that need rank 0's attention.
TEST_F(Progress, ARankInsideACollectiveKeepsOtherTrafficMoving) {
  constexpr int kBytes = 1 << 20;
  for (const Form form : {Form::kBlocking, Form::kBlocking, Form::kNonblocking}) {
    Trial trial(Call("Allreduce", form), plain_);
    const Bytes outgoing(kBytes, static_cast<std::uint8_t>(world_rank() + 1));
    Bytes incoming(kBytes);
    std::array requests{MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    const int other = 1 - world_rank();
    if (other >= 0) {
      must(MPI_Issend(outgoing.data(), kBytes, MPI_BYTE, other, 0, plain_.handle(), &requests[0]));
      must(MPI_Irecv(incoming.data(), kBytes, MPI_BYTE, other, 0, plain_.handle(), &requests[1]));
    }
    if (world_rank() == 1) must(MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE));
    const Meter meter;
    trial.start();
    trial.wait();
    must(MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE));
    trial.verify();
    expect_kernel_calls(meter, 1);
    EXPECT_EQ(incoming.back(), other >= 0 ? other + 1 : 0);
  }
}

TEST_F(Progress, BetweenStartAndWaitARankFreesMemoryOrSynchronises) {
  for (int busy = 0; busy < world_size(); ++busy) {
    Trial trial(Call("Allreduce", busy % 2 == 0 ? Form::kNonblocking : Form::kPersistent, 50000),
                plain_);
    auto other_memory = std::make_unique<Allocation>(kMiB);
    const Meter meter;
    trial.start();
    if (world_rank() == busy) other_memory.reset();
    if (world_rank() == (busy + 1) % world_size()) must(cudaDeviceSynchronize());
    trial.wait();
    trial.verify();
    expect_kernel_calls(meter, 1);
  }
}

TEST_F(Progress, DozensInFlightCompleteInAnyOrder) {
  std::deque<Trial> trials = prepare_many(Form::kNonblocking);
  const Meter meter;
  for (Trial& trial : trials) trial.start();
  check_data(Call("Alltoall"), plain_);
  for (const int i : Random(world_rank()).permutation(trials.size())) {
    trials[i].wait();
    trials[i].verify();
  }
  expect_kernel_calls(meter, static_cast<long>(trials.size()) + 1);
}

TEST_F(Progress, DozensInFlightCompleteByTestAlone) {
  std::deque<Trial> trials = prepare_many(Form::kNonblocking);
  const Meter meter;
  for (Trial& trial : trials) trial.start();
  for (auto trial = trials.rbegin(); trial != trials.rend(); ++trial) {
    while (!trial->test()) std::this_thread::yield();
    trial->verify();
  }
  expect_kernel_calls(meter, static_cast<long>(trials.size()));
}

// Open MPI's own nonblocking collectives must see the calls in the same order on every rank.
TEST_F(Progress, HostMixedAndDeviceCallsAreInFlightTogether) {
  const std::vector<std::vector<Choices>> residencies{
      {Choices{}}, {all_in(Memory::kHost)}, {Choices{}, all_in(Memory::kHost)}};
  const std::array names{"Allreduce", "Bcast", "Allgather", "Alltoall"};
  std::deque<Trial> trials;
  for (std::size_t i = 0; i < 3 * residencies.size() * names.size(); ++i) {
    Call call(names[i % names.size()], Form::kNonblocking);
    call.seed = i;
    call.choices = residencies[i % residencies.size()];
    trials.emplace_back(call, plain_);
  }
  Random random(world_rank());
  const Meter meter;
  for (Trial& trial : trials) {
    trial.start();
    if (random.one_in(3)) trial.test();
  }
  for (const int i : random.permutation(trials.size())) trials[i].wait();
  for (const Trial& trial : trials) trial.verify();
  EXPECT_GT(meter["calls_kernel"], 0);
  if (mixed_calls_are_staged(plain_)) {
    EXPECT_GT(meter["calls_staged"], 0);
  }
}

TEST_F(Progress, PersistentRequestsStartInADifferentOrderOnEachRank) {
  std::deque<Trial> trials = prepare_many(Form::kPersistent);
  for (Trial& trial : trials) trial.initialize();
  Random random(world_rank());
  for (int round = 0; round < 2; ++round) {
    std::vector<MPI_Request> requests;
    for (const int i : random.permutation(trials.size())) requests.push_back(trials[i].request());
    const Meter meter;
    must(MPI_Startall(static_cast<int>(requests.size()), requests.data()));
    must(MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE));
    expect_kernel_calls(meter, static_cast<long>(trials.size()));
    for (Trial& trial : trials) {
      trial.verify();
      trial.next_round();
    }
  }
}

TEST_F(Progress, AStartReturnsBeforeAPeerHasCalled) {
  std::vector<Call> calls = calls_in(Form::kNonblocking);
  for (const Call& call : calls_in(Form::kPersistent)) calls.push_back(call);
  Signal started;
  int turn = 0;
  for (const Call& call : calls) {
    Trial trial(call, communicator_for(call));
    const Meter meter;
    if (call.form == Form::kPersistent) trial.initialize();
    must(MPI_Barrier(MPI_COMM_WORLD));
    const bool late = world_rank() == turn++ % world_size();
    if (late && !started.await(turn * (world_size() - 1))) {
      abort_job("a start waited for this rank: " + trial.description());
    }
    trial.start();
    if (!late) started.raise();
    trial.wait();
    trial.verify();
    expect_kernel_calls(meter, 1);
  }
}

TEST_F(Progress, ALargeCallCompletesOnOneRankWhileTheOthersCompute) {
  for (const Form form : {Form::kNonblocking, Form::kPersistent}) {
    Trial trial(Call("Allreduce", form, 500000), plain_);
    trial.start();  // the first call sets the communicator up, for which all must take part
    trial.wait();
    trial.next_round();
    Signal finished;
    const Meter meter;
    trial.start();
    if (world_rank() != 0) {
      EXPECT_TRUE(finished.await(1)) << "rank 0 cannot finish until this rank calls MPI";
    }
    trial.wait();
    finished.raise();
    trial.verify();
    expect_kernel_calls(meter, 1);
  }
}

// Both buffers hold junk until work that is queued on the default stream has run.
void check_behind_queued_work(const Call& call, int slow_rank) {
  const Communicator communicator = Communicator::everyone();
  check(call, communicator);  // set-up would outlast the queued work, and might synchronise
  Trial trial(call, communicator);
  cudaStream_t unrelated = nullptr;
  must(cudaStreamCreateWithFlags(&unrelated, cudaStreamNonBlocking));
  if (call.form == Form::kPersistent) trial.initialize();
  const bool slow = world_rank() == slow_rank;
  if (slow) {
    trial.send().spoil();
    trial.receive().spoil();
  }
  must(MPI_Barrier(MPI_COMM_WORLD));
  if (slow) {
    const auto linger = [](void*) { std::this_thread::sleep_for(std::chrono::milliseconds(20)); };
    must(cudaLaunchHostFunc(nullptr, linger, nullptr));
    trial.send().queue_restore();
    trial.receive().queue_restore();
  }
  trial.start();
  trial.wait();
  if (is_on_device(call.choices_of(world_rank()).send.memory)) trial.send().overwrite(unrelated);
  trial.verify(trial.receive(), unrelated);
  must(cudaDeviceSynchronize());
  trial.verify(trial.receive(), nullptr);
  must(cudaStreamDestroy(unrelated));
}

void check_stream_order(const std::vector<Choices>& choices, const std::vector<int>& slow_ranks) {
  std::size_t turn = 0;
  for (const char* name : {"Allreduce", "Bcast", "Alltoall"}) {
    for (const Form form : kForms) {
      Call call(name, form, 5000);
      call.choices = choices;
      check_behind_queued_work(call, slow_ranks[turn++ % slow_ranks.size()]);
    }
  }
}

TEST(StreamOrder, OnTheKernelPath) { check_stream_order({Choices{}}, {0, world_size() - 1}); }

TEST(StreamOrder, ThroughScratch) {
  check_stream_order({all_in(Memory::kAsync)}, {0, world_size() - 1});
}

TEST(StreamOrder, WhenStaged) { check_stream_order({Choices{}, all_in(Memory::kHost)}, {0}); }

// For a job on several nodes with default settings, whose ranks need not take turns on a GPU.
TEST(OneRankPerNode, SmallCallsFetchTheirInputBehindQueuedWork) {
  for (const int slow_rank : {0, 1}) {
    for (const char* name : {"Allreduce", "Bcast", "Alltoall"}) {
      const Meter meter;
      check_behind_queued_work(Call(name), slow_rank);
      expect_count(meter, "fallback_nodes", 2);
      if (world_rank() == 0) expect_count(meter, "launches", 2);
    }
  }
}

TEST(StreamOrder, InReduceLocal) { check_behind_queued_work(Call("Reduce_local"), 0); }

}  // namespace
}  // namespace rondo::test
