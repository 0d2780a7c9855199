// Every operator on every type, and the user's own operators.

#include <gtest/gtest.h>

#include "harness/check.h"

namespace rondo::test {
namespace {

std::vector<Call> reductions() {
  std::vector<Call> calls;
  for (const Call& call : all_calls()) {
    if (call.collective->reduces()) calls.push_back(call);
  }
  return calls;
}

// Cycles through `calls` until each legal pair of type and operator has had one.
void check_every_pair(const std::vector<Call>& calls) {
  const Communicator communicator = Communicator::everyone();
  std::size_t turn = 0;
  for (const Element& element : elements()) {
    for (const Op op : operators_of(element)) {
      Call call = calls[turn++ % calls.size()];
      call.element = &element;
      call.op = op;
      call.count = 131;
      call.seed = turn;
      check(call, communicator);
    }
  }
}

TEST(Operators, EveryPairInAllreduce) { check_every_pair({Call("Allreduce")}); }

TEST(Operators, EveryPairInSomeOtherReduction) { check_every_pair(reductions()); }

TEST(Operators, PaddingOfPairsStaysUntouched) {
  std::vector<Call> calls = reductions();
  for (Call& call : calls) {
    call.element = &element_named(call.seed % 2 == 0 ? "MPI_SHORT_INT" : "MPI_DOUBLE_INT");
    call.op = Op::kMinloc;
  }
  check_each(calls);
}

TEST(Operators, LongDoubleIsStaged) {
  std::vector<Call> calls = reductions();
  for (Call& call : calls) call.element = &element_named("MPI_LONG_DOUBLE");
  check_each(calls);
}

TEST(Operators, UsersOwnAreStagedAndKeepRankOrder) {
  for (const Op op : {Op::kUserSum, Op::kUserCompose}) {
    std::vector<Call> calls = reductions();
    for (Call& call : calls) {
      call.element = &element_named("MPI_UINT32_T");
      call.op = op;
    }
    check_each(calls);
  }
}

TEST(Operators, UsersOwnWorkOnDerivedTypes) {
  std::vector<Call> calls = reductions();
  std::size_t turn = 0;
  for (Call& call : calls) {
    const Placement placement{Memory::kDevice, 0,
                              &derived_shapes()[turn++ % derived_shapes().size()]};
    call.element = &element_named("MPI_UINT32_T");
    call.op = Op::kUserCompose;
    call.count = 5;
    call.unit = kShapeUnit;
    call.choices = {{placement, placement}};
  }
  check_each(calls);
}

// MPI_Comm_idup makes such calls at moments that differ by rank, so ranks cannot agree on them.
TEST(Operators, NonblockingExtremeOfOneIntIsStaged) {
  const Communicator communicator = Communicator::everyone();
  for (const Op op : {Op::kMax, Op::kMin}) {
    Call call("Allreduce", Form::kNonblocking, 1);
    call.element = &element_named("MPI_INT");
    call.op = op;
    expect_count(check(call, communicator), "calls_staged", 1);
    call.form = Form::kBlocking;
    expect_kernel_calls(check(call, communicator), 1);
  }
}

}  // namespace
}  // namespace rondo::test
