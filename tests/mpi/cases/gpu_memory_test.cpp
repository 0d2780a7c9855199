// The GPU memory that Rondo holds, or keeps from being freed. The driver is asked, not Rondo.

#include <gtest/gtest.h>

#include <chrono>
#include <deque>
#include <thread>

#include "harness/check.h"
#include "harness/signal.h"
#include "harness/sum.h"
#include "harness/usage.h"

namespace rondo::test {
namespace {

using std::chrono::steady_clock;

constexpr long kAllocationBytes = 4 * kMiB;
constexpr long kSumBytes = 512 * kKiB;
// What a real driver may take for itself meanwhile.
long slack() { return on_simulator() ? 0 : 4 * kMiB; }

// The last rank owns the memory in question. The others keep theirs.
class Owner : public testing::Test {
 protected:
  Owner() {
    sum_in(steady_, everyone_);
    // Scratch too is taken before anything is measured.
    const Allocation unmappable(kAllocationBytes, Memory::kManaged);
    sum_in(unmappable, everyone_);
    for (const Communicator& pair : pairs_) sum_in(steady_, pair);
  }

  void sum_in(const Allocation& memory, const Communicator& communicator, long bytes = kSumBytes) {
    ++round_;
    if (!communicator) return;
    const Meter meter;
    char* const data = owns_ ? memory.data() : steady_.data();
    check_sum(communicator, {data, data + kSumBytes, bytes}, round_);
    expect_kernel_calls(meter, 1);
  }

  // A small allocation stands in on the other ranks.
  [[nodiscard]] std::unique_ptr<Allocation> allocate(long bytes) const {
    return owns_ ? std::make_unique<Allocation>(bytes)
                 : std::make_unique<Allocation>(1, Memory::kHost);
  }

  static long settled_bytes_in_use() {
    must(MPI_Barrier(MPI_COMM_WORLD));
    const long bytes = gpu_bytes_in_use();
    must(MPI_Barrier(MPI_COMM_WORLD));
    return bytes;
  }

  // Uses an allocation and frees it. Returns the bytes in use without it.
  long leave_a_stale_mapping() {
    const long before = settled_bytes_in_use();
    sum_in(*allocate(16 * kAllocationBytes), everyone_);
    if (owns_) {
      EXPECT_GT(gpu_bytes_in_use(), before + slack()) << "nothing was kept alive";
    }
    return before;
  }

  // Passes the time until the owner has its memory back, or ten seconds are over.
  template <class Pastime>
  void expect_to_come_back(long before, const Pastime& pastime) {
    Signal over;
    const auto deadline = steady_clock::now() + std::chrono::seconds(10);
    while (!over.is_raised()) {
      pastime();
      const bool back = owns_ && gpu_bytes_in_use() <= before + slack();
      if (owns_ && !back && steady_clock::now() > deadline) fail("the memory did not come back");
      if (back || (owns_ && steady_clock::now() > deadline)) over.raise();
    }
  }

  static std::vector<Communicator> pairs_with_owner() {
    std::vector<Communicator> pairs;
    for (int rank = 0; rank < world_size() - 1; ++rank) {
      pairs.push_back(Communicator::of({rank, world_size() - 1}));
    }
    return pairs;
  }

  const bool owns_ = world_rank() == world_size() - 1;
  const Communicator everyone_ = Communicator::everyone();
  const std::vector<Communicator> pairs_ = pairs_with_owner();
  const Allocation steady_{kAllocationBytes};
  int round_ = 0;
};

// For a job with coll_rondo_mapping_limit=32m and a long time-out.
using MappingLimit = Owner;

// Each importer maps other allocations, and alone would stay within the limit.
TEST_F(MappingLimit, HoldsOverAllImporters) {
  const long limit = std::stol(parameter("mapping_limit"));
  const long before = settled_bytes_in_use();
  std::vector<std::unique_ptr<Allocation>> used;
  for (const Communicator& pair : pairs_) {
    for (long bytes = 0; bytes < limit; bytes += kAllocationBytes) {
      sum_in(*used.emplace_back(allocate(kAllocationBytes)), pair);
    }
  }
  used.clear();
  const long kept = settled_bytes_in_use() - before;
  if (!owns_) return;
  const long share = on_simulator() && everyone_.gpus() == 1 ? limit / world_size() : limit;
  EXPECT_LE(kept, share + slack());
}

TEST_F(MappingLimit, AnAllocationPastItIsUnmappedBeforeItsOwnerReturns) {
  const long before = settled_bytes_in_use();
  for (int round = 0; round < 20; ++round) {
    const Meter meter;
    const long bytes = std::stol(parameter("mapping_limit")) + kAllocationBytes;
    auto memory = allocate(bytes);
    const Allocation others(owns_ ? 1 : bytes, owns_ ? Memory::kHost : Memory::kDevice);
    char* const data = owns_ ? memory->data() : others.data();
    must(MPI_Bcast(data, static_cast<int>(bytes / 8), MPI_BYTE, 0, everyone_.handle()));
    memory.reset();
    // On a real GPU the other ranks' allocations are in the way.
    if (owns_ && on_simulator()) {
      EXPECT_LE(gpu_bytes_in_use(), before);
    }
    expect_kernel_calls(meter, 1);
    expect_count(meter, "calls_scratch", 0);
    EXPECT_GE(meter["mappings_closed"], meter["mappings_opened"]);
  }
}

TEST_F(MappingLimit, ASmallPartOfSuchAnAllocationGoesThroughScratch) {
  const Meter meter;
  sum_in(*allocate(2 * std::stol(parameter("mapping_limit"))), everyone_, kKiB);
  expect_count(meter, "calls_scratch", 1);
}

// It would have to be unmapped in Open MPI's progress loop.
TEST_F(MappingLimit, InANonblockingCallSuchAnAllocationGoesThroughScratch) {
  const int count = static_cast<int>(std::stol(parameter("mapping_limit")) / 3);
  const Meter meter = check_data(Call("Bcast", Form::kNonblocking, count), everyone_);
  expect_kernel_calls(meter, 1);
  expect_count(meter, "calls_scratch", 1);
}

TEST_F(MappingLimit, APersistentRequestIsExempt) {
  Call call("Bcast", Form::kPersistent,
            static_cast<int>(std::stol(parameter("mapping_limit")) / 3));
  Trial trial(call, everyone_);
  EXPECT_EQ(trial.attempt(), MPI_SUCCESS);
  const Meter meter;
  for (int round = 0; round < 2; ++round) EXPECT_EQ(trial.attempt(), MPI_SUCCESS);
  trial.verify();
  expect_kernel_calls(meter, 2);
  for (const char* counter : {"calls_scratch", "mappings_opened"}) expect_count(meter, counter, 0);
}

// For a job with a long coll_rondo_mapping_timeout.
using FreedMemory = Owner;

TEST_F(FreedMemory, ComesBackAtLaterCalls) {
  const long before = leave_a_stale_mapping();
  const auto deadline = steady_clock::now() + std::chrono::seconds(10);
  bool back = false;
  while (!back && !on_any_rank(steady_clock::now() > deadline)) {
    sum_in(steady_, everyone_, kKiB);
    back = on_any_rank(owns_ && gpu_bytes_in_use() <= before + slack());
  }
  EXPECT_TRUE(back);
}

void call_mpi() {
  int found = 0;
  must(MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE));
}

void nap() { std::this_thread::sleep_for(std::chrono::milliseconds(10)); }

// A collective on device buffers that needs no other rank.
void reduce_locally(const Allocation& memory) {
  must(MPI_Reduce_local(memory.data(), memory.data() + kSumBytes, 1, MPI_INT, MPI_BOR));
}

TEST_F(FreedMemory, ComesBackThoughTheOwnerMakesOnlyHostCalls) {
  expect_to_come_back(leave_a_stale_mapping(),
                      [&] { owns_ ? call_mpi() : reduce_locally(steady_); });
}

TEST_F(FreedMemory, IsNotKeptAliveWhenTheGpuIsNearlyFull) {
  constexpr long kBytes = 64 * kMiB;
  std::size_t available = 0;
  std::size_t total = 0;
  must(MPI_Barrier(MPI_COMM_WORLD));
  must(cudaMemGetInfo(&available, &total));
  const auto ballast = allocate(static_cast<long>(available) - kBytes - (kBytes / 2));
  // Each allocation needs the memory of the one before.
  for (int round = 0; round < 4; ++round) sum_in(*allocate(kBytes), everyone_);
}

// For a job with coll_rondo_mapping_timeout=1.
using IdleMappings = Owner;

TEST_F(IdleMappings, GoThoughTheOwnerMakesNoCall) {
  expect_to_come_back(leave_a_stale_mapping(), [&] { owns_ ? nap() : reduce_locally(steady_); });
}

// For a job with coll_rondo_mapping_timer=1.
using MappingTimer = Owner;

TEST_F(MappingTimer, NeedsNoCallOnAnyRank) { expect_to_come_back(leave_a_stale_mapping(), nap); }

// The requests keep their scratch, so that the pool runs out.
TEST(Scratch, StaysWithinItsSizeWhateverIsInFlight) {
  const long limit = std::stol(parameter("scratch_size"));
  constexpr int kRequests = 40;
  check(Call("Allreduce"), Communicator::everyone());
  std::deque<Trial> trials;
  for (int i = 0; i < kRequests; ++i) {
    Call call("Allreduce", Form::kPersistent, 250000);
    call.seed = i;
    call.choices = {all_in(Memory::kAsync)};
    trials.emplace_back(call, Communicator::everyone());
  }
  must(MPI_Barrier(MPI_COMM_WORLD));
  const long before = gpu_bytes_in_use();
  const Meter meter;
  for (Trial& trial : trials) trial.start();
  for (Trial& trial : trials) trial.wait();
  for (Trial& trial : trials) trial.verify();
  must(MPI_Barrier(MPI_COMM_WORLD));
  // A rank that has yet to launch also makes its two counters and its witness.
  EXPECT_LE(gpu_bytes_in_use() - before, ((limit + kMiB) * ranks_counted_in_gpu_bytes()) + slack());
  EXPECT_GE(meter["calls_scratch"], 10);
  EXPECT_EQ(meter["calls_scratch"] + meter["fallback_limit"], kRequests) << meter.summary();
}

}  // namespace
}  // namespace rondo::test
