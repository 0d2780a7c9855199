// Initialising a persistent request waits for no other rank, as under Open MPI alone.

#include <gtest/gtest.h>

#include "harness/check.h"

namespace rondo::test {
namespace {

// Each rank takes its step only after the one before has taken its own and sent word of it.
template <class Step>
void in_rank_order(const Step& step) {
  const int rank = world_rank();
  if (rank > 0)
    must(MPI_Recv(nullptr, 0, MPI_BYTE, rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
  step();
  if (rank + 1 < world_size()) must(MPI_Ssend(nullptr, 0, MPI_BYTE, rank + 1, 0, MPI_COMM_WORLD));
}

Call request_in(const char* name, std::vector<Choices> choices) {
  Call call(name, Form::kPersistent);
  call.choices = std::move(choices);
  return call;
}

TEST(Persistent, RanksInitialiseOneAfterAnother) {
  const Communicator communicator = Communicator::everyone();
  Trial host(request_in("Bcast", {all_in(Memory::kHost)}), communicator);
  Trial device(request_in("Allreduce", {Choices{}}), communicator);
  Trial mixed(request_in("Allgather", {Choices{}, all_in(Memory::kHost)}), communicator);
  const std::array trials{&host, &device, &mixed};
  const Meter meter;
  in_rank_order([&] {
    for (Trial* trial : trials) trial->initialize();
  });
  for (int round = 0; round < 3; ++round) {
    in_rank_order([&] {
      for (Trial* trial : trials) trial->start();
    });
    for (Trial* trial : trials) {
      trial->wait();
      trial->verify();
      trial->next_round();
    }
  }
  // Whether the mixed one is staged depends on where the ranks are, and on their kernels being
  // loaded.
  const bool is_staged = on_any_rank(meter["calls_staged"] != 0);
  EXPECT_TRUE(is_staged || !mixed_calls_are_staged(communicator));
  expect_count(meter, "calls_kernel", is_staged ? 3 : 6);
  expect_count(meter, "calls_staged", is_staged && world_rank() % 2 == 0 ? 3 : 0);
}

TEST(Persistent, ARankStartsBeforeTheOthersInitialise) {
  for (const Memory memory : {Memory::kHost, Memory::kDevice}) {
    Trial trial(request_in("Allreduce", {all_in(memory)}), Communicator::everyone());
    const Meter meter;
    in_rank_order([&] { trial.start(); });
    trial.wait();
    trial.verify();
    expect_kernel_calls(meter, memory == Memory::kDevice ? 1 : 0);
  }
}

TEST(Persistent, ARequestIsFreedBeforeTheOthersInitialise) {
  const Communicator communicator = Communicator::everyone();
  for (const Memory memory : {Memory::kHost, Memory::kDevice}) {
    in_rank_order([&] { Trial(request_in("Bcast", {all_in(memory)}), communicator).initialize(); });
    check(Call("Allreduce", Form::kNonblocking), communicator);
  }
}

}  // namespace
}  // namespace rondo::test
