// Admission, negotiation and the end of a call, under seeded interleavings of the ranks.

#include <gtest/gtest.h>

#include "base/counters.h"
#include "fake_job.h"

namespace rondo::engine::fake {
namespace {

constexpr int kRanks = 4;
constexpr unsigned kSeeds = 30;

std::vector<Part> all_but(int rank, Part odd) {
  std::vector<Part> parts(kRanks);
  parts[rank] = odd;
  return parts;
}

std::vector<Part> plain() { return all_but(0, {}); }

// The parameter is the number of nodes.
class Protocol : public testing::TestWithParam<int> {
 protected:
  // Each rank that fails says so.
  void SetUp() override { testing::internal::CaptureStderr(); }
  void TearDown() override { testing::internal::GetCapturedStderr(); }

  static std::string usual_path() { return GetParam() == 1 ? "node" : "nested"; }

  template <class Check>
  static void for_each_seed(const Check& check) {
    for (unsigned seed = 0; seed < kSeeds && !HasFailure(); ++seed) {
      SCOPED_TRACE("seed " + std::to_string(seed));
      Job job(kRanks, GetParam(), seed);
      check(job, seed);
      EXPECT_FALSE(job.ended_early());
    }
  }

  static void expect_all(const Job& job, int call, const std::string& path,
                         ErrorKind error = ErrorKind::kNone) {
    for (int rank = 0; rank < kRanks; ++rank) {
      EXPECT_EQ(job.outcome(rank, call).path, path) << "call " << call << ", rank " << rank;
      EXPECT_EQ(job.outcome(rank, call).error, error) << "call " << call << ", rank " << rank;
    }
  }

  // The call has that outcome on all ranks, between two that are not affected.
  static void expect_outcome(const std::vector<Part>& parts, const std::string& path,
                             ErrorKind error = ErrorKind::kNone) {
    for_each_seed([&](Job& job, unsigned /*seed*/) {
      const int before = job.add(plain());
      const int call = job.add(parts);
      const int after = job.add(plain());
      ASSERT_TRUE(job.run());
      expect_all(job, before, usual_path());
      expect_all(job, call, path, error);
      expect_all(job, after, usual_path());
    });
  }
};

INSTANTIATE_TEST_SUITE_P(Nodes, Protocol, testing::Values(1, 2, kRanks));

TEST_P(Protocol, RunsMoreCallsAtOnceThanTheChannelHasSlots) {
  for_each_seed([](Job& job, unsigned /*seed*/) {
    constexpr int kCalls = 3 * net::Channel::kDepth;
    for (int call = 0; call < kCalls; ++call) job.add(plain());
    ASSERT_TRUE(job.run());
    for (int call = 0; call < kCalls; ++call) expect_all(job, call, usual_path());
    EXPECT_EQ(job.set_ups(0), GetParam() == 1 ? 0 : 1);
  });
}

TEST_P(Protocol, StagesACallWithOneHostBuffer) { expect_outcome(all_but(2, {false}), "library"); }

TEST_P(Protocol, StagesWhenALauncherLacksMemory) {
  expect_outcome(all_but(0, {true, Mishap::kNoMemory}), "library");
}

TEST_P(Protocol, GoesRoundAnAllocationThatCannotBeMapped) {
  expect_outcome(all_but(0, {true, Mishap::kUnmappable}), GetParam() == 1 ? "node" : "flat");
}

TEST_P(Protocol, FailsOnAllRanksBeforeAnythingRuns) {
  expect_outcome(all_but(3, {true, Mishap::kShortBuffer}), "", ErrorKind::kBuffer);
  expect_outcome(all_but(0, {true, Mishap::kPlanFails}), "", ErrorKind::kMismatch);
  expect_outcome(all_but(1, {true, Mishap::kNone, 1 << 22}), "", ErrorKind::kMismatch);
}

TEST_P(Protocol, DoesWithoutIpcOnceThatHasFailed) {
  for_each_seed([](Job& job, unsigned /*seed*/) {
    job.add(plain());
    job.add(all_but(0, {true, Mishap::kNoIpc}));
    job.add(plain());
    ASSERT_TRUE(job.run());
    expect_all(job, 0, usual_path());
    for (const int call : {1, 2}) expect_all(job, call, "flat");
  });
}

// Job checks that no rank ends such a call while another's executor is running.
TEST_P(Protocol, DrainsAfterAFailureThatComesTooLateToStopThePeers) {
  for (const Mishap mishap : {Mishap::kPlanFails, Mishap::kKernelFails}) {
    for_each_seed([&](Job& job, unsigned /*seed*/) {
      const int call = job.add(all_but(3, {true, mishap}));
      const int after = job.add(plain());
      ASSERT_TRUE(job.run());
      EXPECT_NE(job.outcome(3, call).error, ErrorKind::kNone);
      expect_all(job, after, usual_path());
    });
  }
}

TEST_P(Protocol, StartsRequestsInAnyOrderWithNoFurtherVote) {
  for_each_seed([](Job& job, unsigned /*seed*/) {
    const std::vector requests{job.add(plain(), Form::kPersistent),
                               job.add(all_but(1, {false}), Form::kPersistent),
                               job.add(plain(), Form::kPersistent)};
    ASSERT_TRUE(job.run());
    const uint64_t asks = counters.asks.value();
    for (int round = 1; round <= 3; ++round) {
      for (const int request : requests) job.restart(request);
      ASSERT_TRUE(job.run());
      for (const int request : requests) EXPECT_EQ(job.outcome(1, request).runs, round);
    }
    EXPECT_EQ(counters.asks.value(), asks);
    expect_all(job, requests[0], usual_path());
    expect_all(job, requests[1], "library");
  });
}

TEST_P(Protocol, KeepsRanksInStepThroughARandomMixture) {
  for_each_seed([](Job& job, unsigned seed) {
    constexpr int kCalls = 40;
    constexpr std::array kMishaps{Mishap::kNoMemory, Mishap::kUnmappable, Mishap::kPlanFails};
    std::mt19937 random(seed);
    for (int call = 0; call < kCalls; ++call) {
      // Small host calls let their schedule skip asks.
      const bool on_device = random() % 2 == 0;
      std::vector<Part> parts(kRanks, {on_device, Mishap::kNone, random() % 2 ? 8U : 1U << 21});
      if (random() % 4 == 0) parts[random() % kRanks].on_device = !on_device;
      if (random() % 4 == 0) parts[0].mishap = kMishaps.at(random() % kMishaps.size());
      job.add(parts, random() % 8 == 0 ? Form::kPersistent : Form::kNonblocking);
    }
    ASSERT_TRUE(job.run());
    for (int call = 0; call < kCalls; ++call)
      expect_all(job, call, job.outcome(0, call).path, job.outcome(0, call).error);
    const std::vector<int>& order = job.library_calls(0);
    EXPECT_FALSE(order.empty());
    EXPECT_TRUE(std::is_sorted(order.begin(), order.end()));
    for (int rank = 1; rank < kRanks; ++rank) EXPECT_EQ(job.library_calls(rank), order);
  });
}

}  // namespace
}  // namespace rondo::engine::fake
