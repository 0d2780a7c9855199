// Turns the times of algorithms into rules.
#pragma once

#include <string>
#include <vector>

#include "plan/rules.h"

namespace rondo::tuning {

struct Entry {
  Algorithm algorithm;
  uint64_t chunk_size;
  double seconds;
};

// One collective at one size.
struct Race {
  uint64_t bytes = 0;
  Algorithm usual = Algorithm::kAuto;  // what runs when none is forced
  std::vector<Entry> entries;
  double staged_seconds = 0;  // through the host, if that was timed
  std::string trouble = {};   // why there is no entry

  // The usual algorithm with its own choice of chunks, or null.
  const Entry* incumbent() const;
  // That, unless another is faster by more than noise would explain. Null if there is no entry.
  const Entry* winner() const;
};

// The sizes of the races rise by this factor.
constexpr uint64_t kSizeStep = 4;

// Each rule is `job` with an algorithm and the sizes that are nearer to its races than to others.
std::vector<plan::Rule> rules_from(const std::vector<Race>& races, const plan::Rule& job);

// The size below which calls are best staged, over the races of all collectives. That is `present`
// unless another gains more than noise would explain. Nothing if no race was also timed staged.
std::optional<uint64_t> end_of_staging(const std::vector<Race>& races, uint64_t present);

}  // namespace rondo::tuning
