#include "harness/check.h"

#include <algorithm>

namespace rondo::test {
namespace {

Meter run_round(Trial& trial) {
  Meter meter;
  trial.start();
  trial.wait();
  meter.stop();
  trial.verify();
  return meter;
}

}  // namespace

Meter check_data(const Call& call, const Communicator& communicator) {
  Trial trial(call, communicator);
  return run_round(trial);
}

Meter check_round(Trial& trial, Promise& promise) {
  Meter meter = run_round(trial);
  const std::string breach = host_only() ? "" : find_breach(promise, meter);
  if (!breach.empty()) fail(trial.description() + ": " + breach + "; got" + meter.summary());
  // Of a persistent request on host buffers, only the initialisation counts.
  if (trial.call().form == Form::kPersistent && promise.path == Path::kHost) {
    promise.path = Path::kNotStaged;
  }
  return meter;
}

Meter check(const Call& call, const Communicator& communicator) {
  if (!communicator) return {};
  Promise promise = promise_for(call, communicator);
  if (promise.open_mpi_gets_it_wrong) return {};
  if (promise.lacks_device_data) communicator.note_host_call(*call.collective);

  Trial trial(call, communicator);
  Meter first = check_round(trial, promise);
  if (call.form == Form::kPersistent) {
    trial.next_round();
    check_round(trial, promise);
  }
  return first;
}

void check_each(const std::vector<Call>& calls) {
  const Communicator plain = Communicator::everyone();
  const Communicator graph = irregular_graph();
  for (const Call& call : calls) check(call, suitable(*call.collective, plain, graph));
}

std::vector<Call> all_calls() {
  std::vector<Call> calls = with_in_place(ordinary_calls());
  for (const Call& call : neighborhood_calls()) calls.push_back(call);
  for (Call& call : calls) call.root = static_cast<int>(call.seed % world_size());
  return calls;
}

void use_derived_shapes(Call& call, int turn) {
  const std::vector<Shape>& shapes = derived_shapes();
  std::vector<Choices> by_rank;
  for (int rank = 0; rank < world_size(); ++rank) {
    Choices& choices = by_rank.emplace_back(call.choices_of(rank));
    choices.send.shape = &shapes[(turn + (3 * rank)) % shapes.size()];
    choices.receive.shape = &shapes[((5 * turn) + rank + 1) % shapes.size()];
  }
  call.choices = by_rank;
  call.unit = std::max(call.unit, kShapeUnit);
}

void expect_count(const Meter& meter, const std::string& counter, long expected) {
  if (host_only() || meter[counter] == expected) return;
  fail("expected " + counter + "=" + std::to_string(expected) + "; got" + meter.summary());
}

void expect_kernel_calls(const Meter& meter, long calls) {
  expect_count(meter, "calls_kernel", calls);
  expect_count(meter, "calls_staged", 0);
}

}  // namespace rondo::test
