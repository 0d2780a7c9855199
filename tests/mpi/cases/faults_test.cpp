// Broken machines, and the settings that deal with them. Each suite needs a job of a particular
// kind.

#include <gtest/gtest.h>

#include <mpi.h>
// After mpi.h.
#include <mpi-ext.h>

#include <algorithm>
#include <chrono>
#include <sstream>
#include <thread>

#include "harness/check.h"

namespace rondo::test {
namespace {

void expect_result(const Call& call, bool error) {
  Trial trial(call, Communicator::everyone());
  EXPECT_EQ(trial.attempt() != MPI_SUCCESS, error) << trial.description();
  trial.verify();
}

// For a job with coll_rondo_strict=1.
TEST(Strict, AllowsKernelsScratchAndHostBuffers) {
  for (const Form form : kForms) {
    for (const Memory memory : {Memory::kHost, Memory::kDevice, Memory::kAsync}) {
      Call call("Allreduce", form);
      call.choices = {all_in(memory)};
      expect_result(call, false);
    }
  }
}

TEST(Strict, AMixedCallCompletesAndFailsWhereTheDeviceBuffersAre) {
  for (const Form form : kForms) {
    Call call("Allgather", form);
    call.choices = {Choices{}, all_in(Memory::kHost)};
    expect_result(call, world_rank() % 2 == 0);
  }
}

TEST(Strict, AUsersOperatorCompletesAndFails) {
  Call call("Allreduce");
  call.element = &element_named("MPI_UINT32_T");
  call.op = Op::kUserCompose;
  expect_result(call, true);
}

void check_all_ranks_take_one_path(const Call& call, const Communicator& communicator) {
  const Meter meter = check_data(call, communicator);
  EXPECT_EQ(meter["calls_kernel"] + meter["calls_staged"], 1) << meter.summary();
  EXPECT_TRUE(same_on_all_ranks(meter["calls_kernel"])) << describe(call, world_rank());
}

// For a job with an injected fault, which RONDO_TEST_REASON names as Rondo should.
TEST(Fault, AllRanksFallBackTogetherAndSayWhy) {
  const std::string reason = variable("RONDO_TEST_REASON");
  const std::vector<Choices> choices{all_in(reason == "memory" ? Memory::kAsync : Memory::kDevice)};
  const Communicator communicator = Communicator::everyone();
  Call first("Allreduce", Form::kBlocking, 50000);
  first.choices = choices;
  const Meter meter = check_data(first, communicator);
  expect_count(meter, "calls_staged", 1);
  expect_count(meter, "fallback_" + reason, 1);
  for (Call call : ordinary_calls()) {
    call.choices = choices;
    if (call.collective->route != Route::kLocal) check_all_ranks_take_one_path(call, communicator);
  }
}

// For a job whose GPUs can each reach only their neighbours in a ring.
TEST(Fault, AllreduceUsesThePairsOfGpusThatRemain) {
  const Communicator communicator = Communicator::everyone();
  check_all_ranks_take_one_path(Call("Allreduce"), communicator);
  for (const int count : {37, 100003}) {
    const Meter meter = check_data(Call("Allreduce", Form::kBlocking, count), communicator);
    expect_kernel_calls(meter, 1);
    EXPECT_EQ(meter["algorithm_ring"] + meter["algorithm_tree"], 1) << meter.summary();
  }
  check_all_ranks_take_one_path(Call("Alltoall"), communicator);
}

// For a job with coll_rondo_check=1, in which the driver answers none of the last rank's questions
// about memory.
TEST(DeadGpu, DeviceCallsFailOnAllRanksAndHostCallsWork) {
  const Communicator communicator = Communicator::everyone();
  for (const Form form : kForms) {
    Call call("Allreduce", form, 100000);
    EXPECT_NE(Trial(call, communicator).attempt(), MPI_SUCCESS);
    call.choices = {all_in(Memory::kPinned)};
    check_data(call, communicator);
  }
}

#ifdef OMPI_HAVE_MPI_EXT_FTMPI
// In place of its own part in the others' call.
void revoke_late(const Communicator& communicator) {
  must(MPI_Barrier(MPI_COMM_WORLD));
  if (world_rank() != 0) return;
  std::this_thread::sleep_for(std::chrono::milliseconds(300));
  must(MPIX_Comm_revoke(communicator.handle()));
}

// These are for a job with fault tolerance on.
TEST(Revoked, ACallThatWaitsEndsWithOpenMpisError) {
  for (const Form form : {Form::kBlocking, Form::kNonblocking}) {
    const Communicator communicator = Communicator::everyone();
    const Call call("Allreduce", form);
    check_data(call, communicator);
    Trial trial(call, communicator);
    revoke_late(communicator);
    int error_class = MPI_SUCCESS;
    must(MPI_Error_class(trial.attempt(), &error_class));
    EXPECT_EQ(error_class, MPIX_ERR_REVOKED);
  }
}

// Rondo carries these with messages of its own.
TEST(Revoked, TheRoundsThatMakeACommunicatorEndToo) {
  const Communicator communicator = Communicator::everyone();
  revoke_late(communicator);
  int number = 0;
  MPI_Request request = MPI_REQUEST_NULL;
  int result =
      MPI_Iallreduce(MPI_IN_PLACE, &number, 1, MPI_INT, MPI_MAX, communicator.handle(), &request);
  if (result == MPI_SUCCESS) result = MPI_Wait(&request, MPI_STATUS_IGNORE);
  EXPECT_NE(result, MPI_SUCCESS);
}
#endif

// For a job with coll_rondo_enable=0, or in which Rondo refused its parameters.
TEST(Disabled, CallsPassRondoBy) {
  const Meter meter;
  Call call("Allreduce");
  call.choices = {all_in(Memory::kHost)};
  check_data(call, Communicator::everyone());
  EXPECT_EQ(meter.summary(), "");
}

// settings.sh knows these numbers, and looks for them in the report.
TEST(Report, ThreeCallsOnKernelsOneMixedAndOneOfLongDouble) {
  const Communicator communicator = Communicator::everyone();
  Call call("Allreduce");
  for (int i = 0; i < 3; ++i) check(call, communicator);
  call.element = &element_named("MPI_LONG_DOUBLE");
  check(call, communicator);
  Call mixed("Bcast");
  mixed.choices = {Choices{}, all_in(Memory::kHost)};
  check(mixed, communicator);
}

TEST(Report, EveryDocumentedCounterExists) {
  const std::vector<std::string> names = counter_names();
  std::istringstream documented(
      "calls_host calls_kernel calls_scratch calls_staged algorithm_fused algorithm_one_shot "
      "algorithm_two_shot algorithm_ring algorithm_tree algorithm_direct fallback_dormant "
      "fallback_mixed fallback_operator fallback_datatype fallback_intercommunicator "
      "fallback_nodes fallback_shared_memory fallback_ipc fallback_kernels fallback_memory "
      "fallback_limit launches bytes_moved asks teams plans mappings_opened mappings_closed "
      "layouts_built layouts_freed calls_network bytes_sent bytes_sent_gpudirect endpoints "
      "registrations fallback_network algorithm_doubling algorithm_double_tree algorithm_node_ring "
      "algorithm_node_tree algorithm_chain algorithm_pairwise algorithm_aggregated "
      "algorithm_ordered launches_replayed");
  for (std::string name; documented >> name;) {
    EXPECT_EQ(std::count(names.begin(), names.end(), name), 1) << name;
  }
}

}  // namespace
}  // namespace rondo::test
