#include "tuning/winners.h"

#include <algorithm>

#include "base/size_text.h"

namespace rondo::tuning {

const Entry* Race::incumbent() const {
  const auto found = std::find_if(entries.begin(), entries.end(), [&](const Entry& entry) {
    return entry.algorithm == usual && entry.chunk_size == 0;
  });
  return found != entries.end() ? &*found : nullptr;
}

const Entry* Race::winner() const {
  constexpr double kLeastGain = 0.05;
  if (entries.empty()) return nullptr;
  const Entry& fastest = *std::min_element(entries.begin(), entries.end(),
                                           [](auto& a, auto& b) { return a.seconds < b.seconds; });
  const Entry* const holder = incumbent();
  return holder != nullptr && fastest.seconds > (1 - kLeastGain) * holder->seconds ? holder
                                                                                   : &fastest;
}

std::vector<plan::Rule> rules_from(const std::vector<Race>& races, const plan::Rule& job) {
  constexpr uint64_t kReach = 2;
  static_assert(kReach * kReach == kSizeStep);
  std::vector<plan::Rule> rules;
  bool adjoins = false;
  for (const Race& race : races) {
    const Entry* const winner = race.winner();
    if (winner != nullptr) {
      if (!adjoins || rules.back().algorithm != winner->algorithm ||
          rules.back().chunk_size != winner->chunk_size) {
        plan::Rule& rule = rules.emplace_back(job);
        rule.algorithm = winner->algorithm;
        rule.chunk_size = winner->chunk_size;
        rule.from = race.bytes / kReach;
      }
      rules.back().up_to = std::min(race.bytes * kReach, kLargestSize);
    }
    adjoins = winner != nullptr;
  }
  return rules;
}

}  // namespace rondo::tuning
