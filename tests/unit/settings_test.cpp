// Parameters and counters, and their entries in the man page.
#include <gtest/gtest.h>

#include <fstream>
#include <set>

#include "base/counters.h"
#include "base/parameters.h"
#include "base/profile.h"
#include "tuning/file.h"
#include "tuning/winners.h"

namespace rondo {
namespace {

std::string validate(Parameters& values) {
  return rondo::validate(values, parameter_table(values));
}

TEST(Parameters, TakeAnAlgorithmInAnyCase) {
  char name[] = "Two_Shot";
  Parameters values;
  values.algorithm_name = name;
  EXPECT_EQ(validate(values), "");
  Overrides overrides;
  EXPECT_EQ(read_overrides(values, overrides), "");
  EXPECT_EQ(overrides.algorithm, Algorithm::kTwoShot);
}

TEST(Parameters, NameABadValueAndTheValidOnes) {
  char name[] = "direct";
  Parameters values;
  values.algorithm_name = name;
  EXPECT_EQ(validate(values),
            "coll_rondo_algorithm is \"direct\"; valid values: auto, fused, one_shot, two_shot, "
            "ring, tree, nccl");
  values = {};
  values.scratch_size = 1;
  EXPECT_EQ(validate(values), "coll_rondo_scratch_size is 1; valid values: 65536 and up");
}

TEST(Parameters, ForceNcclOnlyWhereItMayRun) {
  char name[] = "nccl";
  Parameters values;
  values.network_algorithm_name = name;
  values.nccl = true;
  EXPECT_EQ(
      validate(values),
      built_with_nccl() ? "" : "coll_rondo_nccl is 1, but Rondo was built without --with-nccl");
  values.nccl = false;
  Overrides overrides;
  EXPECT_EQ(read_overrides(values, overrides).find("the algorithm nccl is forced, but "), 0U);
  EXPECT_EQ(overrides.network_algorithm, Algorithm::kAuto);
}

TEST(Parameters, RefuseEveryNumberOutOfRange) {
  Parameters listed;
  for (size_t index = 0; index < parameter_table(listed).size(); ++index) {
    Parameters values;
    const ParameterInfo row = parameter_table(values)[index];
    if (row.type == ParameterType::kInt) *static_cast<int*>(row.storage) = -2;
    if (row.type == ParameterType::kSize) *static_cast<size_t*>(row.storage) = SIZE_MAX - 1;
    if (row.type != ParameterType::kInt && row.type != ParameterType::kSize) continue;
    const std::string start = std::string("coll_rondo_") + row.name + " is -2; valid values: ";
    EXPECT_EQ(validate(values).substr(0, start.size()), start);
  }
}

TEST(Parameters, ThatRanksMustShareFitTheirText) {
  char longest[] = "double_tree";
  Parameters values;
  values.algorithm_name = values.network_algorithm_name = longest;
  values.chunk_size = values.network_min_size = INT64_MAX;
  values.test_gpus = values.test_nodes = INT32_MAX;
  values.tuning_digest = UINT32_MAX;
  const std::string before = shared_settings(values);
  EXPECT_LT(before.size(), kSettingsBytes - 1);
  values.verbose = 2;
  EXPECT_EQ(shared_settings(values), before);
  values.test_gpus = 1;
  EXPECT_EQ(describe_difference(before, 0, shared_settings(values), 5),
            "rank 0 has coll_rondo_test_gpus=2147483647, but rank 5 has coll_rondo_test_gpus=1; "
            "give all ranks the same value");
}

TEST(Report, ListsOnlyWhatHappened) {
  Counters values;
  values.calls_kernel.add(3);
  values.of(Algorithm::kRing).add(3);
  values.calls_staged.add();
  values.of(Fallback::k_operator).add();
  const std::vector<std::string> lines = report(values, 0);
  ASSERT_EQ(lines.size(), 6U);
  EXPECT_EQ(lines[1], "  kernel              3 calls");
  EXPECT_EQ(lines[2], "    ring              3 calls");
  EXPECT_NE(lines[4].find("use a predefined operator"), std::string::npos);
}

TEST(Report, CountsMessagesAndEnqueuedCalls) {
  Counters values;
  values.calls_enqueued.add(2);
  values.messages_kernel.add(5);
  values.messages_scratch.add(4);
  values.messages_staged.add(3);
  values.messages_passed.add(1);
  const std::vector<std::string> lines = report(values, 0);
  ASSERT_EQ(lines.size(), 10U);
  EXPECT_EQ(lines[2], "    on a stream       2 calls");
  EXPECT_EQ(std::vector(lines.begin() + 6, lines.end()),
            (std::vector<std::string>{
                "  by kernels          5 messages", "    through scratch   4 messages",
                "  through the host    3 messages", "  left to the PML     1 messages"}));
  EXPECT_EQ(why_no_kernels(values, true), "");
}

TEST(Report, BlamesTheCommonestFallback) {
  Counters values;
  values.calls_staged.add(3);
  values.of(Fallback::k_mixed).add(1);
  values.of(Fallback::k_intercommunicator).add(2);
  EXPECT_NE(why_no_kernels(values, true).find("only intracommunicators"), std::string::npos);
}

TEST(Report, CountsTheTimeOfOverlappingCallsOnce) {
  using std::chrono::seconds;
  Profile calls;
  const Clock::time_point start;
  calls.call_begins(start + seconds(1));
  calls.call_begins(start + seconds(2));
  calls.call_ends(start + seconds(4));
  calls.call_ends(start + seconds(5));
  calls.call_begins(start + seconds(7));
  calls.call_ends(start + seconds(8));
  EXPECT_EQ(calls.time_in_calls(), seconds(5));
}

// Of races at 4, 16, 64 and so on bytes, in each of which UCX takes 100 seconds.
std::optional<uint64_t> end_for(const std::vector<double>& staged_seconds, uint64_t present) {
  std::vector<tuning::Race> races;
  for (const double seconds : staged_seconds)
    races.push_back({uint64_t{4} << 2 * races.size(),
                     Algorithm::kChain,
                     {{Algorithm::kChain, 0, 100}},
                     seconds});
  return tuning::end_of_staging(races, present);
}

TEST(Staging, EndsWhereUcxPullsAhead) {
  EXPECT_EQ(end_for({50, 80, 150, 300}, 1000), 32U);
  EXPECT_EQ(end_for({150, 150}, 1000), 2U);
  EXPECT_EQ(end_for({50, 50}, 0), 32U);
  // One stray win for UCX does not outweigh a larger loss above it.
  EXPECT_EQ(end_for({50, 110, 50, 300}, 0), 128U);
}

TEST(Staging, StaysWithoutEvidence) {
  EXPECT_EQ(end_for({50, 102}, 1000), 1000U);
  EXPECT_EQ(end_for({0, 0}, 1000), std::nullopt);
}

TEST(Staging, IsReadBackFromATuningFile) {
  for (const uint64_t size : {0, 1000, 3 << 20}) {
    const std::string text = tuning::heading() + tuning::text_of_staging(size);
    EXPECT_EQ(tuning::parse_whole(text, "f").network_min_size, size);
  }
  EXPECT_EQ(tuning::parse_whole(tuning::heading(), "f").network_min_size, std::nullopt);
  for (const char* bad : {"[staging]", "[[staging]]", "staging = 4", "[staging]\nsize = 4",
                          "[staging]\nnetwork_min_size = -1", "[staging]\nnetwork_min_size = 'x'"})
    EXPECT_THROW(tuning::parse_whole(tuning::heading() + bad, "f"), tuning::BadFile) << bad;
}

TEST(ManPage, ListsExactlyTheParametersAndCounters) {
  std::set<std::string> built;
  Parameters settings;
  Counters counts;
  for (const ParameterInfo& row : parameter_table(settings)) built.insert(row.name);
  for (const CounterInfo& row : counter_table(counts)) built.insert(row.name);

  std::set<std::string> documented;
  std::ifstream page(RONDO_MAN_PAGE);
  const std::string entry = ".It Cm coll_rondo_";
  for (std::string line; std::getline(page, line);) {
    if (line.rfind(entry, 0) != 0) continue;
    documented.insert(line.substr(entry.size(), line.find(' ', entry.size()) - entry.size()));
  }
  EXPECT_EQ(documented, built);
}

}  // namespace
}  // namespace rondo
