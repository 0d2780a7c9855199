// What is particular to calls through NCCL. Each suite needs a job of a particular kind.

#include <dlfcn.h>
#include <gtest/gtest.h>

#include "harness/check.h"
#include "harness/own_work.h"

namespace rondo::test {
namespace {

constexpr std::array kNcclCollectives{"Allreduce", "Reduce",   "Bcast",
                                      "Allgather", "Alltoall", "Reduce_scatter_block"};
// Floats in 1 MiB, from which NCCL runs between nodes by default.
constexpr int kNcclCount = 1 << 18;

Call large_sum(int count = kNcclCount) { return Call("Allreduce", Form::kBlocking, count); }

void check_through_nccl(const Call& call, const Communicator& communicator) {
  const Meter meter = check_data(call, communicator);
  expect_kernel_calls(meter, 1);
  expect_count(meter, "algorithm_nccl", 1);
  expect_count(meter, "bytes_sent", 0);
}

void check_without_nccl(const Call& call, const Communicator& communicator) {
  const Meter meter = check_data(call, communicator);
  expect_kernel_calls(meter, 1);
  expect_count(meter, "algorithm_nccl", 0);
}

// Runs the trial while rank 1 has a kernel that waits for the call to return.
Meter run_beside_a_kernel(Trial& trial) {
  HeldKernel kernel(StreamKind::kNonBlocking);
  if (world_rank() == 1) kernel.start(std::chrono::seconds(20));
  Meter meter;
  trial.start();
  meter.stop();
  if (world_rank() == 1) kernel.expect_still_running();
  trial.verify();
  trial.next_round();
  return meter;
}

// For a job in which NCCL is forced, of which this is the only test.
TEST(FirstNccl, StartsAndConnectsOnlyWhileTheGpusAreIdle) {
  const Communicator communicator = Communicator::everyone();
  check_without_nccl(Call("Scan", Form::kBlocking, kNcclCount), communicator);
  Trial trial(large_sum(), communicator);
  Meter meter = run_beside_a_kernel(trial);
  expect_kernel_calls(meter, 1);
  expect_count(meter, "nccl_starts", 0);
  expect_count(meter, "algorithm_nccl", 0);

  const Meter start;
  check_through_nccl(large_sum(), communicator);
  expect_count(start, "nccl_starts", 1);
  expect_count(run_beside_a_kernel(trial), "algorithm_nccl", 1);

  Trial of_a_new_size(large_sum(kNcclCount / 2), communicator);
  meter = run_beside_a_kernel(of_a_new_size);
  expect_kernel_calls(meter, 1);
  expect_count(meter, "algorithm_nccl", 0);
}

TEST(Nccl, RunsEachOfItsCollectivesOnAnyGpuMemory) {
  const Communicator communicator = Communicator::everyone();
  const std::array memories{Memory::kDevice, Memory::kAsync, Memory::kVirtual, Memory::kExact};
  int turn = 0;
  for (const char* name : kNcclCollectives) {
    for (const int count : {1, 70001}) {
      Call call(name, Form::kBlocking, count);
      call.seed = ++turn;
      call.root = turn % world_size();
      call.choices = {all_in(memories[turn % 4]), all_in(memories[(turn + 1) % 4])};
      check_through_nccl(call, communicator);
    }
  }
}

TEST(Nccl, ServesAllCommunicatorsOfAGroupWithOneOfItsOwn) {
  const Communicator first = Communicator::everyone();
  check_through_nccl(Call("Allreduce"), first);
  const Meter meter;
  for (int i = 0; i < 8; ++i) {
    check_through_nccl(Call("Allreduce"), Communicator::everyone());
    check_through_nccl(Call("Bcast"), first);
  }
  expect_count(meter, "nccl_starts", 0);
}

TEST(Nccl, IsLeftOutByAllIfOneRanksBuffersDoNotSuitIt) {
  const Communicator communicator = Communicator::everyone();
  const auto with_last_rank = [](Call call, const Placement& placement) {
    call.choices.assign(world_size(), {});
    call.choices.back() = {placement, placement};
    return call;
  };
  Call exchange("Alltoall");
  exchange.unit = kShapeUnit;
  for (const Call& call : {with_last_rank(exchange, {Memory::kDevice, 0, &shape_named("vector")}),
                           with_last_rank(Call("Allreduce"), {Memory::kDevice, 2}),
                           with_last_rank(Call("Allreduce"), {Memory::kManaged})}) {
    check_without_nccl(call, communicator);
    check_through_nccl(Call(call.collective->name), communicator);
  }
  const Call mixed = with_last_rank(Call("Allreduce"), {Memory::kHost});
  expect_count(check_data(mixed, communicator), "algorithm_nccl", 0);
}

// NCCL puts off the calls of a thread that has opened a group.
TEST(Nccl, CompletesInsideAGroupThatTheProgramHasOpened) {
  const Communicator communicator = Communicator::everyone();
  void* const library = dlopen("libnccl.so.2", RTLD_NOW);
  if (library == nullptr) abort_job("there is no libnccl.so.2\n");
  const auto call = [&](const char* name) {
    return reinterpret_cast<int (*)()>(dlsym(library, name))();
  };
  EXPECT_EQ(call("ncclGroupStart"), 0);
  check_through_nccl(Call("Allreduce"), communicator);
  EXPECT_EQ(call("ncclGroupEnd"), 0);
}

// For a job with default rules on nodes that have only TCP, with one rank on each.
TEST(NcclByDefault, TakesLargeBlockingCalls) {
  const Communicator communicator = Communicator::everyone();
  const Meter meter;
  expect_count(check_data(large_sum(kNcclCount - 1), communicator), "fallback_nodes", 1);
  check_without_nccl(Call("Allreduce", Form::kNonblocking, kNcclCount), communicator);
  check_without_nccl(Call("Gather", Form::kBlocking, kNcclCount), communicator);
  Call extreme = large_sum();
  extreme.op = Op::kMax;
  check_without_nccl(extreme, communicator);
  expect_count(meter, "nccl_starts", 0);

  for (const char* name : kNcclCollectives)
    check_through_nccl(Call(name, Form::kBlocking, kNcclCount), communicator);
  expect_count(meter, "nccl_starts", 1);
}

// For a job of three ranks or more, with NCCL forced and coll_rondo_nccl_communicators=1.
TEST(NcclForOneGroup, LeavesTheOthersToRondo) {
  const Communicator pair = Communicator::first(2);
  if (pair) check_through_nccl(large_sum(), pair);
  check_without_nccl(large_sum(), Communicator::everyone());
  if (pair) check_through_nccl(large_sum(), pair);
}

// For a job in which NCCL is not to run, or cannot start.
TEST(NoNccl, AllRanksGoOnWithoutIt) {
  const Meter meter;
  for (int i = 0; i < 2; ++i) {
    const Communicator communicator = Communicator::everyone();
    for (const char* name : {"Allreduce", "Bcast"})
      check_without_nccl(Call(name, Form::kBlocking, kNcclCount), communicator);
  }
  expect_count(meter, "nccl_starts", 0);
}

// For a job with NCCL forced, whose large Allreduce fails on one rank.
TEST(FailingNccl, IsAnErrorOnAllRanksAndThenLeftOut) {
  const Communicator communicator = Communicator::everyone();
  must(MPI_Comm_set_errhandler(communicator.handle(), MPI_ERRORS_RETURN));
  check_through_nccl(Call("Allreduce"), communicator);
  int error_class = MPI_SUCCESS;
  must(MPI_Error_class(Trial(large_sum(), communicator).attempt(), &error_class));
  EXPECT_EQ(error_class, MPI_ERR_OTHER);
  check_without_nccl(large_sum(), communicator);
  check_without_nccl(large_sum(), Communicator::everyone());
}

}  // namespace
}  // namespace rondo::test
