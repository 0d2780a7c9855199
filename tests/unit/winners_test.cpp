#include "tuning/winners.h"

#include <gtest/gtest.h>

namespace rondo::tuning {
namespace {

Race race_of(uint64_t bytes, double usual_seconds, double ring_seconds, uint64_t chunk_size = 0) {
  return {bytes,
          Algorithm::kTwoShot,
          {{Algorithm::kRing, chunk_size, ring_seconds}, {Algorithm::kTwoShot, 0, usual_seconds}}};
}

TEST(Winners, MustBeatTheUsualAlgorithmByMoreThanNoise) {
  EXPECT_EQ(race_of(8, 100, 96).winner()->algorithm, Algorithm::kTwoShot);
  EXPECT_EQ(race_of(8, 100, 94).winner()->algorithm, Algorithm::kRing);
}

TEST(Winners, BecomeRulesOnlyForSizesNearThoseMeasured) {
  plan::Rule job;
  job.ranks = 6;
  const std::vector<Race> races = {race_of(4, 1, 2),
                                   race_of(16, 1, 2),
                                   race_of(64, 2, 1),
                                   race_of(256, 2, 1, 512),
                                   {1024, Algorithm::kAuto, {}},
                                   race_of(4096, 2, 1, 512)};
  using Row = std::tuple<Algorithm, uint64_t, uint64_t, uint64_t>;
  std::vector<Row> rows;
  for (const plan::Rule& rule : rules_from(races, job)) {
    EXPECT_EQ(rule.ranks, 6U);
    rows.emplace_back(rule.algorithm, rule.chunk_size, rule.from, rule.up_to);
  }
  EXPECT_EQ(rows, (std::vector<Row>{{Algorithm::kTwoShot, 0, 2, 32},
                                    {Algorithm::kRing, 0, 32, 128},
                                    {Algorithm::kRing, 512, 128, 512},
                                    {Algorithm::kRing, 512, 2048, 8192}}));
}

}  // namespace
}  // namespace rondo::tuning
