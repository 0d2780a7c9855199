// Ranks that arrive late. The jobs have coll_rondo_hang_timeout=1, and lateness.sh reads the
// messages.

#include <gtest/gtest.h>

#include <chrono>
#include <thread>

#include "harness/check.h"

namespace rondo::test {
namespace {

// Each call has a communicator of its own, so that all wait at the same time.
TEST(Late, RanksOneAndTwoInFourKindsOfCall) {
  Call staged("Allreduce", Form::kNonblocking, 3);
  staged.element = &element_named("MPI_LONG_DOUBLE");
  const std::vector<std::pair<const char*, Call>> calls{
      {"first", Call("Allgather", Form::kNonblocking, 2)},
      {"persistent", Call("Allreduce", Form::kPersistent, 1 << 18)},
      {"staged", staged},
      {"steady", Call("Allreduce", Form::kBlocking, 1 << 18)}};
  std::vector<std::unique_ptr<Trial>> trials;
  for (const auto& [name, call] : calls) {
    const Communicator communicator = Communicator::everyone();
    must(MPI_Comm_set_name(communicator.handle(), name));
    trials.push_back(std::make_unique<Trial>(call, communicator));
    if (trials.size() == 1) continue;
    EXPECT_EQ(trials.back()->attempt(), MPI_SUCCESS);
    trials.back()->next_round();
  }
  if (world_rank() == 1 || world_rank() == 2) std::this_thread::sleep_for(std::chrono::seconds(5));
  for (const auto& trial : trials) trial->start();
  for (const auto& trial : trials) {
    trial->wait();
    trial->verify();
  }
}

TEST(Fresh, ALateRankOfAProgramWithoutCudaGoesUnremarked) {
  const Communicator communicator = Communicator::everyone();
  if (world_rank() == 1) std::this_thread::sleep_for(std::chrono::seconds(3));
  int ranks = 1;
  must(MPI_Allreduce(MPI_IN_PLACE, &ranks, 1, MPI_INT, MPI_SUM, communicator.handle()));
  EXPECT_EQ(ranks, world_size());
}

// profile.sh reads what the report and a profiler say of these.
TEST(Profiled, CallsInEachFormOneOfThemLateAndOneStaged) {
  const Communicator communicator = Communicator::everyone();
  const auto run = [&](const char* name, Form form, const char* element, bool late = false) {
    Call call(name, form, 1000);
    call.element = &element_named(element);
    Trial trial(call, communicator);
    if (late && world_rank() == 1) std::this_thread::sleep_for(std::chrono::seconds(2));
    EXPECT_EQ(trial.attempt(), MPI_SUCCESS);
    trial.verify();
  };
  run("Allreduce", Form::kBlocking, "MPI_FLOAT");
  run("Allreduce", Form::kBlocking, "MPI_FLOAT", true);
  run("Allreduce", Form::kBlocking, "MPI_LONG_DOUBLE");
  run("Allgather", Form::kNonblocking, "MPI_DOUBLE");
  run("Bcast", Form::kPersistent, "MPI_FLOAT");
  run("Reduce_local", Form::kBlocking, "MPI_FLOAT");
}

// The script expects the job to end.
TEST(Absent, RankZeroNeverArrives) {
  const Communicator communicator = Communicator::everyone();
  if (world_rank() == 0) std::this_thread::sleep_for(std::chrono::minutes(1));
  check(Call("Allreduce"), communicator);
}

}  // namespace
}  // namespace rondo::test
