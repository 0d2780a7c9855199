#include "engine/keys.h"

#include <gtest/gtest.h>

namespace rondo::engine {
namespace {

constexpr unsigned kInterval = 16;

// Makes calls, and returns the numbers of those that asked, from 1.
std::vector<unsigned> asks_in(Key& key, unsigned calls, bool on_device) {
  std::vector<unsigned> asks;
  for (unsigned call = 1; call <= calls; ++call) {
    if (key.skips_next()) {
      key.skip();
      if (on_device) key.remember_device();
      continue;
    }
    asks.push_back(call);
    const bool remembered = key.ask();
    key.answer(on_device || remembered, kInterval);
  }
  return asks;
}

TEST(Key, AsksEverLessOftenWhileDormant) {
  Key key;
  EXPECT_EQ(asks_in(key, 64, false), (std::vector<unsigned>{1, 2, 4, 8, 16, 32, 48, 64}));
}

TEST(Key, WakesForADeviceBufferThatWasStaged) {
  Key key;
  asks_in(key, 64, false);
  EXPECT_TRUE(asks_in(key, 1, true).empty());
  EXPECT_EQ(asks_in(key, 17, false), (std::vector<unsigned>{15, 16, 17}));
}

TEST(Key, SleepsAfterARunOfHostCalls) {
  Key key;
  EXPECT_EQ(asks_in(key, 5, true).size(), 5U);
  EXPECT_EQ(asks_in(key, Key::kPatience, false).size(), Key::kPatience);
  EXPECT_EQ(asks_in(key, 8, false), (std::vector<unsigned>{1, 3, 7}));
}

TEST(Key, RunsAheadOfItsAnswersOnlyWhileTheyCannotPutItToSleep) {
  Key key;
  key.ask();
  EXPECT_FALSE(key.decided());
  key.answer(true, kInterval);
  unsigned ahead = 0;
  for (; key.decided(); ++ahead) key.ask();
  EXPECT_EQ(ahead, Key::kPatience);
}

}  // namespace
}  // namespace rondo::engine
