// For jobs with RONDO_TEST_THREADS=1.

#include <gtest/gtest.h>

#include <atomic>
#include <thread>

#include "harness/check.h"

namespace rondo::test {
namespace {

class Threads : public testing::Test {
 protected:
  Threads() {
    int level = 0;
    must(MPI_Query_thread(&level));
    if (level != MPI_THREAD_MULTIPLE) abort_job("the job lacks MPI_THREAD_MULTIPLE");
  }
};

// Repeats a step on a thread of its own, for as long as it lives.
class Repeater {
 public:
  template <class Step>
  explicit Repeater(Step step)
      : thread_([this, step] {
          while (!over_) step();
        }) {}
  ~Repeater() {
    over_ = true;
    thread_.join();
  }
  Repeater(const Repeater&) = delete;
  Repeater& operator=(const Repeater&) = delete;

 private:
  std::atomic<bool> over_ = false;
  std::thread thread_;
};

TEST_F(Threads, EachCallsOnACommunicatorOfItsOwn) {
  const std::array memories{Memory::kDevice, Memory::kDevice, Memory::kAsync};
  const std::vector<Call> calls = ordinary_calls();
  const auto work = [&calls](const Communicator& communicator, Memory memory, int turn) {
    select_gpu();
    for (Call call : calls) {
      call.seed += turn * calls.size();
      call.choices = {all_in(memory)};
      if (!call.collective->reduces()) use_derived_shapes(call, turn);
      Trial trial(call, communicator);
      trial.start();
      trial.wait();
      trial.verify();
    }
    empty_pool();
  };
  // The kernels are loaded only while no thread keeps the GPU busy.
  check(Call("Allreduce"), Communicator::everyone());
  std::vector<Communicator> communicators;
  while (communicators.size() < memories.size()) communicators.push_back(Communicator::everyone());
  const Meter meter;
  std::vector<std::thread> threads;
  for (int i = 0; i < static_cast<int>(memories.size()); ++i) {
    threads.emplace_back(work, communicators[i], memories[i], i);
  }
  for (std::thread& thread : threads) thread.join();
  expect_kernel_calls(meter, static_cast<long>(memories.size() * calls.size()));
}

// MPI_Reduce_local goes through MPI_COMM_SELF's table, on which another thread may be in a call.
TEST_F(Threads, ReduceLocalIsServedDuringAHostCallOnSelf) {
  constexpr int kCalls = 100;
  Trial trial(Call("Reduce_local"), Communicator::everyone());
  const std::vector<int> from(1 << 20);
  std::vector<int> to(from.size());
  const Repeater host_calls([&] {
    must(MPI_Allreduce(from.data(), to.data(), static_cast<int>(from.size()), MPI_INT, MPI_SUM,
                       MPI_COMM_SELF));
  });
  const Meter meter;
  for (int call = 0; call < kCalls; ++call) {
    trial.start();
    trial.verify();
    trial.next_round();
  }
  expect_kernel_calls(meter, kCalls);
}

// The thread that drives progress starts the rounds of MPI_Comm_idup, while this one starts
// collectives on the same communicator.
TEST_F(Threads, ADuplicateIsMadeByOneWhileAnotherStartsCalls) {
  const Communicator parent = Communicator::everyone();
  std::atomic<long> passes{0};
  const Repeater progress([&passes] {
    int found = 0;
    must(MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE));
    ++passes;
  });
  for (long round = 0; round < setting("RONDO_TEST_ROUNDS", 30); ++round) {
    MPI_Comm copy = MPI_COMM_NULL;
    std::vector<MPI_Request> requests(64);
    must(MPI_Comm_idup(parent.handle(), &copy, requests.data()));
    for (std::size_t i = 1; i < requests.size(); ++i)
      must(MPI_Ibarrier(parent.handle(), &requests[i]));
    must(MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE));
    // ThreadSanitizer cannot see Open MPI hand the duplicate over, but it sees this.
    for (const long seen = passes; passes == seen;) std::this_thread::yield();
    int ranks = 1;
    must(MPI_Allreduce(MPI_IN_PLACE, &ranks, 1, MPI_INT, MPI_SUM, copy));
    EXPECT_EQ(ranks, world_size());
    must(MPI_Comm_free(&copy));
  }
}

}  // namespace
}  // namespace rondo::test
