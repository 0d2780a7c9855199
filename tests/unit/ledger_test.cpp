// An owner never takes a line for free while an importer believes that it may keep the mapping.
#include "cuda/ledger.h"

#include <gtest/gtest.h>

#include <thread>

namespace rondo::cuda {
namespace {

TEST(Ledger, ShowsAnImporterTheRevocationOrTheOwnerTheImporter) {
  constexpr uint64_t kRounds = 2000;
  Ledger owner;
  std::atomic<uint64_t> offered{0};
  std::atomic<uint64_t> answered{0};
  std::atomic<uint64_t> judged{0};
  bool keeps = false;
  const auto await = [](const std::atomic<uint64_t>& word, uint64_t value) {
    while (word != value) std::this_thread::yield();
  };
  std::thread importer([&] {
    Ledger ledger(owner.address());
    for (uint64_t id = 1; id <= kRounds; ++id) {
      await(offered, id);
      ledger.hold(3);
      keeps = ledger.grants(3, id);
      answered = id;
      await(judged, id);
      ledger.let_go(3);
    }
  });
  uint64_t kept = 0;
  for (uint64_t id = 1; id <= kRounds; ++id) {
    while (owner.is_held(3)) std::this_thread::yield();
    owner.grant(3, id);
    offered = id;
    if (id % 2 == 0) std::this_thread::yield();
    if (id % 100 == 0) await(answered, id);
    owner.revoke(3);
    const bool held = owner.is_held(3);
    await(answered, id);
    EXPECT_TRUE(held || !keeps) << id;
    kept += keeps ? 1 : 0;
    judged = id;
  }
  importer.join();
  EXPECT_GE(kept, kRounds / 100);
  EXPECT_EQ(owner.revocations(), kRounds);
}

}  // namespace
}  // namespace rondo::cuda
