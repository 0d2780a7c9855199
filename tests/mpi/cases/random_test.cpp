// Calls drawn at random. Every rank draws the same sequence, with every rank's choices in it, so
// RONDO_TEST_SEED and the job's shape reproduce a failure.

#include "model/random.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "harness/check.h"

namespace rondo::test {
namespace {

// A communicator, and what even the ranks outside it know of it.
struct Venue {
  Communicator communicator;
  int roots;
  bool has_topology = false;
  bool is_inter = false;

  [[nodiscard]] bool allows(const Collective& collective) const {
    if (collective.needs_topology()) return has_topology;
    return !is_inter || collective.has_intercommunicator_form();
  }
};

std::vector<Edge> draw_edges(Random& random, int ranks) {
  std::vector<Edge> edges(1 + random.below(2 * ranks));
  for (Edge& edge : edges) edge = {random.below(ranks), random.below(ranks)};
  return edges;
}

Venue draw_venue(Random& random) {
  std::vector<int> members = random.permutation(world_size());
  const int ranks = random.one_in(3) ? 1 + random.below(world_size()) : world_size();
  const int kind = random.below(8);
  if (kind == 0 && ranks > 1) {
    const auto cut = members.begin() + 1 + random.below(ranks - 1);
    const std::vector<int> first(members.begin(), cut);
    return {Communicator::between(first, {cut, members.begin() + ranks}),
            static_cast<int>(first.size()), false, true};
  }
  if (kind == 1) {
    const int rows = ranks % 2 == 0 ? 2 : 1;
    return {Communicator::cartesian({{rows, random.one_in(2)}, {ranks / rows, random.one_in(2)}}),
            ranks, true};
  }
  if (kind == 2) return {Communicator::graph(ranks, draw_edges(random, ranks)), ranks, true};
  if (kind == 3) {
    return {Communicator::distributed_graph(ranks, draw_edges(random, ranks)), ranks, true};
  }
  members.resize(ranks);
  return {Communicator::of(members), ranks};
}

void draw_type_and_operator(Random& random, Call& call) {
  const bool reduces = call.collective->reduces();
  if (reduces && random.one_in(8)) {
    call.element = &element_named("MPI_UINT32_T");
    call.op = random.one_in(3) ? Op::kUserSum : Op::kUserCompose;
    return;
  }
  do {
    call.element = &random.pick(elements());
  } while (reduces && operators_of(*call.element).empty());
  if (reduces) call.op = random.pick(operators_of(*call.element));
}

void draw_shapes(Random& random, Call& call) {
  const bool reduces = call.collective->reduces();
  if (!random.one_in(2) || (reduces && !is_user_defined(call.op))) return;
  call.unit = kShapeUnit * (1 + random.below(4));
  call.count = (call.count + call.unit - 1) / call.unit;
  const Shape* common = &random.pick(derived_shapes());
  for (Choices& choices : call.choices) {
    for (Placement* placement : {&choices.send, &choices.receive}) {
      if (reduces) {
        placement->shape = common;
      } else if (!random.one_in(4)) {
        placement->shape = &random.pick(derived_shapes());
        placement->from_bottom = random.one_in(8);
      }
    }
  }
}

void draw_residency(Random& random, Call& call) {
  const std::vector<Memory> device{Memory::kDevice};
  const std::vector<Memory> any_device{
      Memory::kDevice,        Memory::kDevice,  Memory::kExact,         Memory::kAsync,
      Memory::kVirtual,       Memory::kManaged, Memory::kManagedOnHost, Memory::kExportableVirtual,
      Memory::kExportablePool};
  const std::vector<Memory> mixed{Memory::kDevice, Memory::kAsync, Memory::kHost, Memory::kPinned};
  const std::vector<Memory> host{Memory::kHost, Memory::kPinned};
  const std::vector<Memory> memories =
      random.pick(std::array{device, device, device, any_device, any_device, mixed, mixed, host});
  const int step = random.pick(std::array{0, 1, 4, call.element->extent});
  call.choices.resize(world_size());
  for (Choices& choices : call.choices) {
    for (Placement* placement : {&choices.send, &choices.receive}) {
      placement->memory = random.pick(memories);
      placement->misalignment = step * random.below(16);
    }
    // Open MPI's binding, above any component, refuses two null buffers there as aliased.
    const bool takes_null = call.collective->name != "Reduce" || call.form != Form::kPersistent;
    choices.null_when_unused = random.one_in(2) && takes_null;
  }
}

Call draw_call(Random& random, const Venue& venue) {
  const Collective* collective = nullptr;
  do {
    collective = &random.pick(collectives());
  } while (!venue.allows(*collective) ||
           (venue.has_topology && !collective->needs_topology() && !random.one_in(4)));
  Call call(collective->name, random.pick(kForms));
  if (!collective->has_form(call.form)) call.form = Form::kBlocking;
  // Open MPI's binding, above any component, would take the arrays of types to be by neighbour.
  if (collective->name == "Alltoallw" && venue.has_topology) call.form = Form::kBlocking;
  call.count = random.one_in(30) ? 0 : 1 + random.below(1 << random.below(15));
  call.root = random.below(venue.roots);
  call.in_place = collective->has_in_place() && !venue.is_inter && random.one_in(3);
  call.silent_rank = random.one_in(5) ? random.below(venue.roots) : -1;
  call.seed = random.bits();
  draw_type_and_operator(random, call);
  draw_residency(random, call);
  draw_shapes(random, call);
  return call;
}

TEST(RandomCalls, MatchTheModel) {
  Random random(job_seed());
  const long rounds = setting("RONDO_TEST_ROUNDS", 400);
  std::vector<Venue> venues;
  while (venues.size() < 4) venues.push_back(draw_venue(random));
  for (long round = 0; round < rounds; ++round) {
    arm_watchdog("RandomCalls.MatchTheModel, call " + std::to_string(round));
    if (random.one_in(10)) {
      const int replaced = random.below(static_cast<int>(venues.size()));
      venues[replaced] = draw_venue(random);
    }
    const Venue& venue = random.pick(venues);
    check(draw_call(random, venue), venue.communicator);
  }
}

}  // namespace
}  // namespace rondo::test
