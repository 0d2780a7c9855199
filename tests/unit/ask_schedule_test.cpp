#include "engine/admit/ask_schedule.h"

#include <gtest/gtest.h>

namespace rondo::engine {
namespace {

constexpr unsigned kInterval = 16;

// Makes calls, and returns the numbers of those that asked, from 1.
std::vector<unsigned> asks_in(AskSchedule& schedule, unsigned calls, bool on_device) {
  std::vector<unsigned> asks;
  for (unsigned call = 1; call <= calls; ++call) {
    if (schedule.skips_next()) {
      schedule.skip();
      if (on_device) schedule.remember_device();
      continue;
    }
    asks.push_back(call);
    const bool remembered = schedule.ask();
    schedule.answer(on_device || remembered, kInterval);
  }
  return asks;
}

TEST(AskSchedule, AsksEverLessOftenWhileDormant) {
  AskSchedule schedule;
  EXPECT_EQ(asks_in(schedule, 64, false), (std::vector<unsigned>{1, 2, 4, 8, 16, 32, 48, 64}));
}

TEST(AskSchedule, WakesForADeviceBufferThatWasStaged) {
  AskSchedule schedule;
  asks_in(schedule, 64, false);
  EXPECT_TRUE(asks_in(schedule, 1, true).empty());
  EXPECT_EQ(asks_in(schedule, 17, false), (std::vector<unsigned>{15, 16, 17}));
}

TEST(AskSchedule, SleepsAfterARunOfHostCalls) {
  AskSchedule schedule;
  EXPECT_EQ(asks_in(schedule, 5, true).size(), 5U);
  EXPECT_EQ(asks_in(schedule, AskSchedule::kPatience, false).size(), AskSchedule::kPatience);
  EXPECT_EQ(asks_in(schedule, 8, false), (std::vector<unsigned>{1, 3, 7}));
}

TEST(AskSchedule, RunsAheadOfItsAnswersOnlyWhileTheyCannotPutItToSleep) {
  AskSchedule schedule;
  schedule.ask();
  EXPECT_FALSE(schedule.decided());
  schedule.answer(true, kInterval);
  unsigned ahead = 0;
  for (; schedule.decided(); ++ahead) schedule.ask();
  EXPECT_EQ(ahead, AskSchedule::kPatience);
}

}  // namespace
}  // namespace rondo::engine
