// Many communicators: made and freed, alive together, and used at the same time.

#include <gtest/gtest.h>

#include <deque>

#include "harness/check.h"
#include "harness/usage.h"

namespace rondo::test {
namespace {

std::vector<int> rotated_ranks(int turn, int count) {
  std::vector<int> ranks(count);
  for (int i = 0; i < count; ++i) ranks[i] = (turn + i) % world_size();
  return ranks;
}

void split_call_free(long rounds) {
  for (int round = 0; round < rounds; ++round) {
    Call call("Allreduce", kForms[round % kForms.size()]);
    call.seed = round;
    if (round % 5 == 0) call.choices = {all_in(Memory::kAsync)};
    check(call, Communicator::of(rotated_ranks(round, world_size() - (round / 7 % 2))));
  }
}

TEST(Communicators, RoundsOfSplitCallFreeLeaveNothingBehind) {
  constexpr long kSlack = 16;
  split_call_free(60);
  const long descriptors = open_descriptors();
  const std::size_t mappings = memory_mappings().size();
  split_call_free(setting("RONDO_TEST_ROUNDS", 200));
  EXPECT_LE(open_descriptors(), descriptors + kSlack);
  EXPECT_LE(memory_mappings().size(), mappings + (2 * kSlack));
}

TEST(Communicators, ManyAreAliveAtOnceWithNoDescriptorForEach) {
  const long count = setting("RONDO_TEST_ROUNDS", 100);
  check(Call("Allreduce"), Communicator::everyone());
  const long descriptors = open_descriptors();
  std::vector<Communicator> alive;
  for (int i = 0; i < count; ++i) {
    alive.push_back(Communicator::of(rotated_ranks(i, world_size())));
    check(Call("Allreduce"), alive.back());
  }
  EXPECT_LT(open_descriptors(), descriptors + (count / 2));
  for (int i = 0; i < count; i += 7) check(Call("Allgather"), alive[i]);
}

TEST(Communicators, LargeCallsStartInOppositeOrders) {
  const std::array pair{Communicator::everyone(), Communicator::everyone()};
  for (const Memory memory : {Memory::kDevice, Memory::kAsync}) {
    std::deque<Trial> trials;
    for (const Communicator& communicator : pair) {
      Call call("Allreduce", Form::kNonblocking, 300007);
      call.seed = trials.size();
      call.choices = {all_in(memory)};
      trials.emplace_back(call, communicator);
    }
    const int first = world_rank() % 2;
    const Meter meter;
    trials[first].start();
    for (int i = 0; i < 100; ++i) trials[first].test();  // lets it take what it can
    trials[1 - first].start();
    trials[1 - first].wait();
    trials[first].wait();
    for (const Trial& trial : trials) trial.verify();
    expect_kernel_calls(meter, 2);
  }
}

// Blocking calls only: in Open MPI by itself, a nonblocking one on the parent races with the
// collectives that MPI_Comm_idup starts from progress.
TEST(Communicators, ADuplicateIsMadeDuringCollectives) {
  const Communicator parent = Communicator::everyone();
  for (int round = 0; round < 5; ++round) {
    MPI_Comm handle = MPI_COMM_NULL;
    MPI_Request request = MPI_REQUEST_NULL;
    must(MPI_Comm_idup(parent.handle(), &handle, &request));
    for (const char* name : {"Allreduce", "Alltoall", "Scan"}) {
      int done = 0;
      if (world_rank() == round) must(MPI_Test(&request, &done, MPI_STATUS_IGNORE));
      check(Call(name), parent);
    }
    must(MPI_Wait(&request, MPI_STATUS_IGNORE));
    check(Call("Allreduce", Form::kNonblocking), Communicator(handle, parent.group()));
  }
}

TEST(Communicators, OneIsFreedWhileItsCallIsPending) {
  const Communicator communicator = Communicator::everyone();
  check(Call("Allreduce", Form::kNonblocking), communicator);
  Trial trial(Call("Allreduce", Form::kNonblocking), communicator);
  const Meter meter;
  trial.start();
  communicator.free_handle();
  trial.wait();
  trial.verify();
  expect_kernel_calls(meter, 1);
}

}  // namespace
}  // namespace rondo::test
