// Wrong programs get an error on every rank, and can go on with the communicator.

#include <gtest/gtest.h>

#include "harness/check.h"

namespace rondo::test {
namespace {

int class_of(int error) {
  int kind = MPI_SUCCESS;
  must(MPI_Error_class(error, &kind));
  return kind;
}

Call on_host(Call call) {
  call.choices = {all_in(Memory::kHost)};
  return call;
}

// Host calls ask by a timetable, which all ranks must still share.
void expect_to_be_usable(const Communicator& communicator, const std::vector<Call>& calls) {
  for (const Call& call : calls) {
    for (int round = 0; round < 9; ++round) check(on_host(call), communicator);
    check(call, communicator);
  }
}

// One rank makes the call `odd` while the others make `usual`: as the first call of a communicator,
// and as a later one. With default settings, the ranks meet at the first call of each kind.
void expect_error_on_every_rank(const Call& usual, const Call& odd) {
  for (const int culprit : {0, world_size() - 1}) {
    for (const bool first : {true, false}) {
      const Communicator communicator = Communicator::everyone();
      if (!first) check(Call("Alltoall"), communicator);
      Trial trial(world_rank() == culprit ? odd : usual, communicator);
      EXPECT_EQ(class_of(trial.attempt()), MPI_ERR_NOT_SAME) << trial.description();
      if (parameter("strict") != "1") expect_to_be_usable(communicator, {usual, odd});
    }
  }
}

void expect_error_in_each_setting(Call usual, Call odd) {
  for (const Form form : {Form::kBlocking, Form::kNonblocking}) {
    usual.form = odd.form = form;
    expect_error_on_every_rank(usual, odd);
    expect_error_on_every_rank(on_host(usual), on_host(odd));
  }
}

TEST(Mismatch, OfCollective) { expect_error_in_each_setting(Call("Allreduce"), Call("Scan")); }

TEST(Mismatch, OfRoot) {
  Call odd("Bcast");
  odd.root = 1;
  expect_error_in_each_setting(Call("Bcast"), odd);
}

TEST(Mismatch, OfOperator) {
  Call odd("Allreduce");
  odd.op = Op::kMax;
  expect_error_in_each_setting(Call("Allreduce"), odd);
}

TEST(Mismatch, OfType) {
  Call odd("Allreduce");
  odd.element = &element_named("MPI_INT");
  expect_error_in_each_setting(Call("Allreduce"), odd);
}

TEST(Mismatch, OfSize) {
  for (const int count : {38, 50000}) {
    expect_error_in_each_setting(Call("Allreduce"), Call("Allreduce", Form::kBlocking, count));
  }
}

TEST(Mismatch, OfForm) {
  expect_error_on_every_rank(Call("Allreduce"), Call("Allreduce", Form::kNonblocking));
}

TEST(Mismatch, OfPersistentRequests) {
  expect_error_on_every_rank(Call("Allreduce", Form::kPersistent), Call("Scan", Form::kPersistent));
}

TEST(Mismatch, OfCountsWithTheSameTotal) {
  const Communicator communicator = Communicator::everyone();
  const Allocation memory(kMiB);
  std::vector<int> counts(world_size(), 8);
  if (world_rank() == 1) std::swap(++counts[0], --counts[1]);
  EXPECT_EQ(class_of(MPI_Reduce_scatter(memory.data(), memory.data() + (kMiB / 2), counts.data(),
                                        MPI_INT, MPI_SUM, communicator.handle())),
            MPI_ERR_NOT_SAME);
  check(Call("Reduce_scatter"), communicator);
}

// The next three are for a job with coll_rondo_check=1.
TEST(Checked, AMismatchAfterALongRunOfHostCalls) {
  const Communicator communicator = Communicator::everyone();
  for (int round = 0; round < 300; ++round) check_data(on_host(Call("Bcast")), communicator);
  Call call = on_host(Call("Bcast"));
  call.root = world_rank() % 2;
  EXPECT_EQ(class_of(Trial(call, communicator).attempt()), MPI_ERR_NOT_SAME);
}

TEST(Checked, AUsersOperatorAgainstAPredefinedOne) {
  Call usual("Allreduce");
  usual.element = &element_named("MPI_UINT32_T");
  Call odd = usual;
  odd.op = Op::kUserSum;
  expect_error_in_each_setting(usual, odd);
}

TEST(Checked, ABarrierAgainstAnotherCollective) {
  const Communicator communicator = Communicator::everyone();
  for (int round = 0; round < 2; ++round) {
    const int result = world_rank() == 1 ? MPI_Barrier(communicator.handle())
                                         : Trial(Call("Allreduce"), communicator).attempt();
    EXPECT_EQ(class_of(result), MPI_ERR_NOT_SAME);
    must(MPI_Barrier(communicator.handle()));
    check(Call("Allreduce"), communicator);
  }
}

// The last rank's count is twice what fits. Returns the class of the error.
int reduce_too_much(const Communicator& communicator, bool input_is_short, MPI_Op op) {
  constexpr long kBytes = 2 * kMiB;
  const Allocation whole(2 * kBytes);
  // Allocated last, so that no other allocation begins where it ends.
  const Allocation other(world_rank() == world_size() - 1 ? kBytes : 2 * kBytes);
  const Allocation& output = input_is_short ? whole : other;
  const std::vector<int> before(kBytes / sizeof(int), 7);
  upload(output.data(), before);
  const int result = MPI_Allreduce((input_is_short ? other : whole).data(), output.data(),
                                   2 * kBytes / sizeof(int), MPI_INT, op, communicator.handle());
  EXPECT_EQ(download<int>(output.data(), before.size()), before);
  return class_of(result);
}

TEST(ShortBuffer, IsAnErrorOnEveryRankBeforeAnyKernelRuns) {
  const Communicator communicator = Communicator::everyone();
  for (const bool input_is_short : {true, false}) {
    const Meter meter;
    EXPECT_EQ(reduce_too_much(communicator, input_is_short, MPI_SUM), MPI_ERR_BUFFER);
    expect_count(meter, "launches", 0);
    check(Call("Allreduce"), communicator);
  }
}

// The ranks do not meet over a user's operator, so the script expects the job to end.
TEST(Stranded, ByAShortBufferInAStagedCall) {
  reduce_too_much(Communicator::everyone(), true, handle_of(Op::kUserSum));
}

// mistakes.sh looks for the message.
TEST(Named, RankTwoHasAnotherSize) {
  const Communicator communicator = Communicator::everyone();
  Trial trial(Call("Allreduce", Form::kBlocking, world_rank() == 2 ? 3 : 2), communicator);
  EXPECT_NE(trial.attempt(), MPI_SUCCESS);
  check(Call("Allreduce"), communicator);
  EXPECT_NE(trial.attempt(), MPI_SUCCESS);
}

}  // namespace
}  // namespace rondo::test
