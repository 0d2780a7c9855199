// Parameters and counters, and their entries in the man page.
#include <gtest/gtest.h>

#include <fstream>
#include <set>

#include "base/counters.h"
#include "base/parameters.h"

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
