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
  EXPECT_EQ(values.algorithm, Algorithm::kTwoShot);
}

TEST(Parameters, NameABadValueAndTheValidOnes) {
  char name[] = "direct";
  Parameters values;
  values.algorithm_name = name;
  EXPECT_EQ(validate(values),
            "coll_rondo_algorithm is \"direct\"; valid values: auto, fused, one_shot, two_shot, "
            "ring, tree");
  values = {};
  values.scratch_size = 1;
  EXPECT_EQ(validate(values), "coll_rondo_scratch_size is 1; valid values: 65536 and up");
}

TEST(Report, ListsOnlyWhatHappened) {
  Counters values;
  values.calls_kernel.add(3);
  values.of(Algorithm::kRing).add(3);
  values.calls_staged.add();
  values.of(Fallback::k_operator).add();
  const std::vector<std::string> lines = report(values);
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
