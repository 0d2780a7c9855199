// What Rondo remembers of one call must never show in another. A call repeats on the same buffers
// until it is cached and replayed; then one thing changes, on one rank or on all, and changes back.
// Every rank draws the same sequence, so RONDO_TEST_SEED and the job's shape reproduce a failure.

#include "harness/history.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <deque>
#include <numeric>
#include <thread>

#include "harness/check.h"
#include "harness/signal.h"
#include "model/random.h"

namespace rondo::test {
namespace {

constexpr std::array kDeviceMemories{Memory::kDevice,
                                     Memory::kExact,
                                     Memory::kAsync,
                                     Memory::kVirtual,
                                     Memory::kManaged,
                                     Memory::kManagedOnHost,
                                     Memory::kExportableVirtual,
                                     Memory::kExportablePool};
constexpr std::array kHostMemories{Memory::kHost, Memory::kPinned};

template <class Values, class Value>
Value pick_other_than(Random& random, const Values& values, const Value& present) {
  while (true) {
    const Value value = random.pick(values);
    if (value != present) return value;
  }
}

// All ranks or one. That is often the first, which launches the kernels for its GPU.
std::vector<Choices*> draw_ranks(Random& random, Call& call) {
  if (!random.one_in(3)) return {&call.choices[random.one_in(2) ? 0 : random.below(world_size())]};
  std::vector<Choices*> all;
  all.reserve(call.choices.size());
  for (Choices& choices : call.choices) all.push_back(&choices);
  return all;
}

// Of those ranks, the send buffers, the receive buffers, or both.
std::vector<Placement*> draw_buffers(Random& random, Call& call) {
  const int sides = random.below(4);
  std::vector<Placement*> buffers;
  for (Choices* choices : draw_ranks(random, call)) {
    if (sides != 0) buffers.push_back(&choices->send);
    if (sides != 1) buffers.push_back(&choices->receive);
  }
  return buffers;
}

// Each of these alters one thing about a call, or returns false if the call has no such thing.

bool change_address(Random& random, Call& call) {
  for (Placement* buffer : draw_buffers(random, call)) ++buffer->allocation;
  return true;
}

bool change_offset(Random& random, Call& call) {
  const int bytes = random.pick(std::array{call.element->extent, 256, 4096});
  for (Placement* buffer : draw_buffers(random, call)) buffer->misalignment += bytes;
  return true;
}

bool change_allocator(Random& random, Call& call) {
  for (Placement* buffer : draw_buffers(random, call)) {
    buffer->memory = pick_other_than(random, kDeviceMemories, buffer->memory);
  }
  return true;
}

bool change_residency(Random& random, Call& call) {
  for (Placement* buffer : draw_buffers(random, call)) buffer->memory = random.pick(kHostMemories);
  return true;
}

bool change_gpu(Random& random, Call& call) {
  if (visible_gpus() < 2 || !parameter("test_gpus").empty()) return false;
  const int shift = 1 + random.below(visible_gpus() - 1);
  for (Choices* choices : draw_ranks(random, call)) choices->gpu_shift = shift;
  return true;
}

// A predefined operator takes no derived type, and a user's takes the same one on all ranks.
bool change_layout(Random& random, Call& call) {
  if (!call.collective->reduces()) {
    for (Placement* buffer : draw_buffers(random, call)) {
      buffer->shape = &random.pick(derived_shapes());
    }
  } else if (is_user_defined(call.op)) {
    const Shape* shape = &random.pick(derived_shapes());
    for (Choices& choices : call.choices) choices.send.shape = choices.receive.shape = shape;
  }
  return !call.collective->reduces() || is_user_defined(call.op);
}

// To one of the same size that takes the same operator, so that only the arithmetic differs.
bool change_element(Random& random, Call& call) {
  if (!call.collective->reduces() || call.op > Op::kMin) return false;
  const auto names = call.element->size == 4 ? std::array{"MPI_FLOAT", "MPI_INT", "MPI_UINT32_T"}
                                             : std::array{"MPI_DOUBLE", "MPI_LONG", "MPI_UINT64_T"};
  call.element = &element_named(pick_other_than(random, names, call.element->name));
  return true;
}

// The seed decides varying counts and displacements. Its low bits choose the width of the arrays.
bool change_counts(Random& random, Call& call) {
  if (call.collective->counts == Counts::kUniform) {
    call.count += random.one_in(2) || call.count == 1 ? 1 : -1;
  } else if (random.one_in(2)) {
    call.silent_rank = random.below(world_size());
  } else {
    call.seed += 4;
  }
  return true;
}

bool change_displacements(Random& random, Call& call) {
  if (call.collective->counts == Counts::kUniform || call.collective->reduces()) return false;
  for (Placement* buffer : draw_buffers(random, call)) ++buffer->order;
  return true;
}

bool change_operator(Random& random, Call& call) {
  if (!call.collective->reduces()) return false;
  std::vector<Op> operators = operators_of(*call.element);
  if (call.choices[0].send.shape != &plain_shape()) operators.clear();
  if (call.element->handle == MPI_UINT32_T) {
    operators.insert(operators.end(), {Op::kUserSum, Op::kUserCompose});
  }
  call.op = pick_other_than(random, operators, call.op);
  return true;
}

bool change_root(Random& random, Call& call) {
  const Route route = call.collective->route;
  if (route < Route::kAllToRoot || route > Route::kRootToOthers || world_size() == 1) return false;
  call.root = (call.root + 1 + random.below(world_size() - 1)) % world_size();
  return true;
}

bool change_form(Random& random, Call& call) {
  call.form = pick_other_than(random, kForms, call.form);
  return call.collective->has_form(call.form);
}

bool change_in_place(Random& /*random*/, Call& call) {
  call.in_place = !call.in_place;
  return call.collective->has_in_place();
}

bool change_users_operator(Random& /*random*/, Call& call) {
  if (!is_user_defined(call.op)) return false;
  call.op = call.op == Op::kUserSum ? Op::kUserCompose : Op::kUserSum;
  return true;
}

bool change_nothing(Random& /*random*/, Call& /*call*/) { return true; }

// What is freed and made again around a change. The new one tends to get the old one's handle or
// address, with another meaning.
enum class Renewal : std::uint8_t { kNone, kTypes, kOperators, kCommunicator, kBuffers };

struct Change {
  const char* name;
  bool (*alter)(Random&, Call&);
  Renewal renewal = Renewal::kNone;
};

constexpr std::array kChanges{
    Change{"address", change_address},
    Change{"offset", change_offset},
    Change{"allocator", change_allocator},
    Change{"residency", change_residency},
    Change{"GPU", change_gpu},
    Change{"layout", change_layout},
    Change{"element", change_element},
    Change{"counts", change_counts},
    Change{"displacements", change_displacements},
    Change{"operator", change_operator},
    Change{"root", change_root},
    Change{"form", change_form},
    Change{"in place", change_in_place},
    Change{"datatype handle", change_layout, Renewal::kTypes},
    Change{"operator handle", change_users_operator, Renewal::kOperators},
    Change{"communicator handle", change_nothing, Renewal::kCommunicator},
    Change{"allocation", change_nothing, Renewal::kBuffers},
};

Communicator usual_communicator(const Call& call) {
  return call.collective->needs_topology() ? irregular_graph() : Communicator::everyone();
}

Communicator other_communicator(const Call& call) {
  if (call.collective->needs_topology()) return ring();
  std::vector<int> backwards(world_size());
  std::iota(backwards.rbegin(), backwards.rend(), 0);
  return Communicator::of(backwards);
}

// Fills in all but the collective and the form.
Call draw_details(Random& random, Call call) {
  call.seed = random.bits();
  call.root = random.one_in(2) ? 0 : random.below(world_size());
  call.in_place = call.collective->has_in_place() && random.one_in(4);
  call.element = &element_named(random.pick(std::array{"MPI_FLOAT", "MPI_INT", "MPI_DOUBLE"}));
  call.unit = kShapeUnit;
  call.count = 1 + random.below(1 << random.below(7));
  call.choices.resize(world_size());
  if (call.collective->reduces() && random.one_in(6)) {
    call.element = &element_named("MPI_UINT32_T");
    call.op = random.pick(std::array{Op::kSum, Op::kUserSum, Op::kUserCompose});
  } else if (call.collective->reduces()) {
    call.op = random.pick(operators_of(*call.element));
  }
  if (random.one_in(3)) change_layout(random, call);
  if (random.one_in(2)) change_allocator(random, call);
  return call;
}

std::vector<Call> every_collective_in_every_form() {
  std::vector<Call> calls = ordinary_calls();
  for (const Call& call : neighborhood_calls()) calls.push_back(call);
  return calls;
}

class Histories : public testing::Test {
 protected:
  void TearDown() override {
    if (parameter("test_caches") != "1") return;
    EXPECT_TRUE(on_any_rank(meter_["cache_checks"] > 0));
  }

  // Tries so many of the changes that the call allows, each of them there and back.
  void run_history(const Call& usual, long changes) {
    const std::string name = "Histories, " + describe(usual, world_rank());
    arm_watchdog(name);
    History history(usual_communicator(usual));
    history.turn_to(usual);
    history.repeat_until_replayed();
    for (const int index : random_.permutation(kChanges.size())) {
      const Change& change = kChanges.at(index);
      Call changed = usual;
      if (!change.alter(random_, changed)) continue;
      if (changes-- == 0) break;
      arm_watchdog(name + ", with another " + change.name + ":");
      const testing::ScopedTrace trace(__FILE__, __LINE__, std::string("another ") + change.name);
      go_there_and_back(history, {usual, changed}, change.renewal);
    }
  }

  Random random_{job_seed()};
  const Meter meter_;

 private:
  struct Trip {
    const Call& usual;
    const Call& changed;
  };

  void go_there_and_back(History& history, const Trip& trip, Renewal renewal) {
    const bool on_all_ranks = random_.one_in(3);
    const bool renews_here = random_.below(world_size()) == world_rank() || on_all_ranks;
    const auto renew = [&](Communicator (*communicator_for)(const Call&)) {
      if (renewal == Renewal::kNone) return;
      history.drop_calls();
      if (renewal == Renewal::kTypes) history.store().free_types();
      if (renewal == Renewal::kOperators) renew_user_operators();
      if (renewal == Renewal::kBuffers && renews_here) history.store().free_allocations();
      if (renewal == Renewal::kCommunicator) {
        history.renew_communicator([&] { return communicator_for(trip.usual); });
      }
    };
    renew(other_communicator);
    history.turn_to(trip.changed);
    if (random_.one_in(6)) {
      history.repeat_until_replayed();
    } else {
      history.repeat(2);
    }
    renew(usual_communicator);
    if (renewal == Renewal::kNone) {
      history.go_back();
    } else {
      history.turn_to(trip.usual);
    }
    history.repeat(2);
  }
};

// RONDO_TEST_ROUNDS is the number of changes to each call.
TEST_F(Histories, OneThingChangesAndChangesBack) {
  const long changes = setting("RONDO_TEST_ROUNDS", on_simulator() ? 8 : 3);
  for (const Call& call : every_collective_in_every_form()) {
    run_history(draw_details(random_, call), changes);
  }
  EXPECT_TRUE(on_any_rank(meter_["calls_kernel"] > 0));
  EXPECT_TRUE(on_any_rank(meter_["launches_replayed"] > 0));
}

// Only this rank goes on calling MPI, on device buffers of its own, so only its mappings time out.
// For a job with coll_rondo_mapping_timeout=1, which Rondo looks at twice a second.
void let_mappings_time_out_on(int rank) {
  constexpr std::chrono::milliseconds kLongEnough(2200);
  const Communicator alone = Communicator::of({rank});
  Signal done;
  if (!alone) {
    EXPECT_TRUE(done.await(1));
    return;
  }
  const Meter meter;
  const auto end = std::chrono::steady_clock::now() + kLongEnough;
  while (std::chrono::steady_clock::now() < end) {
    check(Call("Allreduce"), alone);
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  EXPECT_GT(meter["mappings_closed"], 0);
  done.raise();
}

using Timeouts = Histories;

// The histories run side by side, so that one wait serves them all.
TEST_F(Timeouts, OnOneRankLeaveEveryCollectiveRight) {
  std::deque<History> histories;
  for (const Call& call : every_collective_in_every_form()) {
    History& history = histories.emplace_back(usual_communicator(call));
    history.turn_to(draw_details(random_, call));
    history.repeat_until_replayed();
  }
  for (History& history : histories) history.repeat(1);
  let_mappings_time_out_on(0);
  const Meter meter;
  for (History& history : histories) history.repeat(2);
  EXPECT_TRUE(world_rank() != 0 || meter["mappings_opened"] > 0);
}

// For four ranks and four GPUs. The last rank brings in a GPU that the communicator has not seen.
// Afterwards the first rank must plan the earlier call again, to match the plans that the others
// kept.
TEST_F(Timeouts, AfterANewGpuLeaveTheRingWhole) {
  Call on_three("Allreduce", Form::kBlocking, 1 << 16);
  on_three.choices.resize(4);
  const std::array gpus{2, 1, 0, 0};
  for (int rank = 0; rank < 4; ++rank) on_three.choices[rank].gpu_shift = 4 + gpus.at(rank) - rank;
  Call on_four = on_three;
  on_four.choices[3].gpu_shift = 0;
  for (Choices& choices : on_four.choices) choices.send.allocation = choices.receive.allocation = 1;

  History history(Communicator::everyone());
  history.turn_to(on_three);
  history.repeat(1);
  history.turn_to(on_four);
  history.repeat(1);
  history.go_back();
  history.repeat(1);
  let_mappings_time_out_on(0);
  history.repeat(2);
  expect_count(meter_, "algorithm_ring", 5);
}

// The root launches the kernel, so it needs no scratch though its peers cannot map its memory.
TEST_F(Histories, ARootThatCannotBeMappedMovesItsBuffer) {
  for (const Memory memory : kDeviceMemories) {
    Call call("Bcast", Form::kBlocking, 1024);
    call.choices.resize(world_size());
    call.choices[0] = all_in(memory);
    History history(Communicator::everyone());
    for (int slice = 0; slice < 3; ++slice) {
      call.choices[0].send.misalignment = slice * call.count * call.element->size;
      history.turn_to(call);
      history.repeat(2);
    }
  }
  expect_kernel_calls(meter_, 6 * kDeviceMemories.size());
}

// For a job whose GPU is small. In the first call the launcher maps rank 1's memory. In the second
// there is no rank 1, and no room on the GPU for the description of the datatype.
TEST(FullGpu, ALoneCallFallsBackAfterOneWithPeers) {
  const Communicator everyone = Communicator::everyone();
  const Communicator alone = Communicator::of({0});
  expect_kernel_calls(check(Call("Allreduce"), everyone), 1);
  if (!alone) return;
  Call call("Allgather");
  call.unit = kShapeUnit;
  call.choices[0].send.shape = &shape_named("indexed");
  Trial trial(call, alone);
  std::vector<void*> ballast;
  for (std::size_t bytes = kMiB; bytes >= 256; bytes /= 16) {
    for (void* more = nullptr; cudaMalloc(&more, bytes) == cudaSuccess;) ballast.push_back(more);
  }
  const Meter meter;
  EXPECT_EQ(trial.attempt(), MPI_SUCCESS);
  expect_count(meter, "fallback_memory", 1);
  trial.verify();
  for (void* allocation : ballast) must(cudaFree(allocation));
}

}  // namespace
}  // namespace rondo::test
