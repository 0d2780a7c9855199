#include "tuning/winners.h"

#include <algorithm>
#include <cmath>

#include "base/size_text.h"

namespace rondo::tuning {
namespace {

constexpr double kLeastGain = 0.05;
// A race speaks for the sizes within this factor of its own.
constexpr uint64_t kReach = 2;
static_assert(kReach * kReach == kSizeStep);

}  // namespace

const Entry* Race::incumbent() const {
  const auto found = std::find_if(entries.begin(), entries.end(), [&](const Entry& entry) {
    return entry.algorithm == usual && entry.chunk_size == 0;
  });
  return found != entries.end() ? &*found : nullptr;
}

const Entry* Race::winner() const {
  if (entries.empty()) return nullptr;
  const Entry& fastest = *std::min_element(entries.begin(), entries.end(),
                                           [](auto& a, auto& b) { return a.seconds < b.seconds; });
  const Entry* const holder = incumbent();
  return holder != nullptr && fastest.seconds > (1 - kLeastGain) * holder->seconds ? holder
                                                                                   : &fastest;
}

std::vector<plan::Rule> rules_from(const std::vector<Race>& races, const plan::Rule& job) {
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

std::optional<uint64_t> end_of_staging(const std::vector<Race>& races, uint64_t present) {
  std::vector<const Race*> timed;
  for (const Race& race : races) {
    if (race.staged_seconds != 0 && race.winner() != nullptr) timed.push_back(&race);
  }
  if (timed.empty()) return std::nullopt;
  // With logarithms, a gain of a tenth counts alike at every size.
  const auto cost = [&](uint64_t end) {
    double sum = 0;
    for (const Race* race : timed)
      sum += std::log(race->bytes < end ? race->staged_seconds : race->winner()->seconds);
    return sum;
  };
  uint64_t best = present;
  double least = cost(present) + std::log(1 - kLeastGain);
  for (const Race* race : timed) {
    for (const uint64_t end : {race->bytes / kReach, race->bytes * kReach}) {
      if (cost(end) >= least) continue;
      best = end;
      least = cost(end);
    }
  }
  return best;
}

}  // namespace rondo::tuning
