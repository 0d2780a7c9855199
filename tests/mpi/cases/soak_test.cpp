// RONDO_TEST_ROUNDS mixed calls, or as many as RONDO_TEST_SECONDS allow, with random delays, while
// buffers and communicators come and go.

#include <gtest/gtest.h>

#include <algorithm>
#include <chrono>
#include <iostream>
#include <thread>

#include "harness/check.h"
#include "harness/usage.h"
#include "model/random.h"

namespace rondo::test {
namespace {

constexpr int kVenues = 4;
constexpr int kTrials = 16;

std::vector<int> draw_members(Random& random) {
  std::vector<int> members = random.permutation(world_size());
  if (random.one_in(3)) members.resize(std::max(2, world_size() - 1));
  return members;
}

// coll/libnbc never frees a persistent request's schedule and buffer, with or without Rondo.
bool leaks_in_open_mpi(const Call& call) {
  return call.form == Form::kPersistent && call.choices.front().send.memory == Memory::kHost;
}

Call draw_soak_call(Random& random) {
  static const std::vector<Call> calls = with_in_place(ordinary_calls());
  Call call = random.pick(calls);
  // Open MPI gets some of these wrong when they are staged.
  while (call.in_place && call.collective->route == Route::kAllToAll &&
         call.collective->counts != Counts::kUniform) {
    call = random.pick(calls);
  }
  call.count = 1 + random.below(1 << random.below(random.one_in(50) ? 15 : 8));
  call.root = random.below(2);
  call.seed = random.bits();
  const Memory other = random.pick(std::array{Memory::kDevice, Memory::kDevice, Memory::kDevice,
                                              Memory::kAsync, Memory::kManaged, Memory::kHost});
  call.choices = {all_in(other), random.one_in(2) ? all_in(other) : Choices{}};
  if (!call.collective->reduces() && call.count < 64 && other != Memory::kHost &&
      random.one_in(8)) {
    use_derived_shapes(call, random.below(64));
  }
  return call;
}

struct Usage {
  long resident = 0;
  long heap = 0;
  long gpu = 0;
  long descriptors = 0;
  long mappings = 0;
};

class Soak : public testing::Test {
 protected:
  Soak() {
    while (venues_.size() < kVenues) venues_.push_back(Communicator::of(draw_members(random_)));
    for (auto& trial : trials_) replace(trial);
  }

  void replace(std::unique_ptr<Trial>& trial) {
    const Communicator& venue = random_.pick(venues_);
    Call call = draw_soak_call(random_);
    while (watches_heap_ && leaks_in_open_mpi(call)) call = draw_soak_call(random_);
    trial.reset();
    if (venue) trial = std::make_unique<Trial>(call, venue);
  }

  // Up to three calls in flight at once. Returns their number.
  int run_some() {
    if (random_.one_in(200))
      venues_[random_.below(kVenues)] = Communicator::of(draw_members(random_));
    if (random_.one_in(8)) replace(trials_[random_.below(kTrials)]);
    if (own_.one_in(100)) empty_pool();
    const int first = random_.below(kTrials - 2);
    const int count = 1 + random_.below(3);
    for (int i = first; i < first + count; ++i) {
      if (own_.one_in(50)) std::this_thread::sleep_for(std::chrono::microseconds(own_.below(500)));
      if (trials_[i]) trials_[i]->start();
    }
    for (int i = first + count; i-- > first;) {
      if (!trials_[i]) continue;
      trials_[i]->wait();
      trials_[i]->verify();
      trials_[i]->next_round();
    }
    return count;
  }

  // With no call, buffer or communicator of the test's left, and stale mappings dropped.
  Usage measure_at_rest() {
    for (auto& trial : trials_) trial.reset();
    venues_.clear();
    empty_pool();
    // Only then does the driver give back what was freed on a stream.
    must(cudaDeviceSynchronize());
    const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(1200);
    // Only a call on device buffers closes mappings.
    while (on_any_rank(std::chrono::steady_clock::now() < end)) {
      must(MPI_Reduce_local(spare_.data(), spare_.data() + sizeof(int), 1, MPI_INT, MPI_BOR));
    }
    const Usage usage{resident_bytes(), heap_bytes(), gpu_bytes_in_use(), open_descriptors(),
                      static_cast<long>(memory_mappings().size())};
    must(MPI_Barrier(MPI_COMM_WORLD));
    while (venues_.size() < kVenues) venues_.push_back(Communicator::of(draw_members(random_)));
    for (auto& trial : trials_) replace(trial);
    return usage;
  }

  Random random_{job_seed()};  // the same on all ranks
  Random own_{mix(job_seed(), world_rank())};
  bool watches_heap_ = false;
  const Allocation spare_{kKiB};
  std::vector<Communicator> venues_;
  std::array<std::unique_ptr<Trial>, kTrials> trials_;
};

TEST_F(Soak, LeavesNoWrongByteAndFlatUsage) {
  // On a real GPU, the memory in use settles only after some ten thousand calls.
  const long rounds = setting("RONDO_TEST_ROUNDS", on_simulator() ? 10000 : 350000);
  const std::chrono::seconds allowed(setting("RONDO_TEST_SECONDS", 1000000));
  const auto start = std::chrono::steady_clock::now();
  const Meter meter;
  long calls = 0;
  const auto run_until = [&](long quarters) {
    while (4 * calls < quarters * rounds &&
           !on_any_rank(4 * (std::chrono::steady_clock::now() - start) > quarters * allowed)) {
      arm_watchdog("Soak, call " + std::to_string(calls));
      for (int i = 0; i < 100; ++i) calls += run_some();
    }
  };
  run_until(1);
  const Usage early = measure_at_rest();
  run_until(2);
  watches_heap_ = true;
  const Usage halfway = measure_at_rest();
  run_until(4);
  const Usage late = measure_at_rest();

  // The pools of scratch and pinned memory may still have grown by a piece or two.
  EXPECT_LE(late.resident, early.resident + (16 * kMiB));
  EXPECT_LE(late.gpu, early.gpu + (4 * kMiB * ranks_counted_in_gpu_bytes()));
  EXPECT_LE(late.descriptors, early.descriptors + 4);
  EXPECT_LE(late.mappings, early.mappings + 32);
  // The cache of launches fills and empties, and the real driver's share of it is unknown.
  if (on_simulator()) {
    EXPECT_LE(late.heap, halfway.heap + (2 * kMiB));
  }
  EXPECT_GT(meter["calls_kernel"], calls / 4);
  EXPECT_GT(meter["calls_scratch"], 0);
  EXPECT_GT(meter["calls_staged"], 0);
  if (world_rank() != 0) return;
  std::cout << calls << " calls; from a quarter of them to the end: resident KiB "
            << early.resident / kKiB << " to " << late.resident / kKiB << ", GPU KiB "
            << early.gpu / kKiB << " to " << late.gpu / kKiB << ", descriptors "
            << early.descriptors << " to " << late.descriptors << "; from half: heap KiB "
            << halfway.heap / kKiB << " to " << late.heap / kKiB << ";" << meter.summary() << "\n";
}

}  // namespace
}  // namespace rondo::test
