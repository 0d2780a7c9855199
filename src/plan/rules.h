// The rules that choose algorithms. A tuning file's come before the built-in ones, and the first
// that fits a call, and whose algorithm applies to it, wins.
#pragma once

#include <optional>

#include "base/algorithm.h"
#include "base/error.h"
#include "base/span.h"
#include "plan/family.h"
#include "plan/topology.h"

namespace rondo::plan {

// What a rule may ask about a call; the same on every rank.
struct Demand {
  Family family;
  bool over_network;
  uint64_t bytes;
  uint64_t ranks;
  uint64_t gpus;  // only inside a node
  uint64_t nodes;
  bool by_script = false;
  bool with_nccl = false;  // otherwise rules that name it are passed over
  Interconnect interconnect = Interconnect::kOneGpu;
};

// A number that is 0 sets no condition.
struct Rule {
  Family family = Family::kOther;
  Algorithm algorithm = Algorithm::kAuto;
  uint64_t up_to = 0;
  uint64_t up_to_per_node = 0;
  uint64_t from = 0;
  uint64_t ranks = 0;
  uint64_t gpus = 0;
  uint64_t nodes = 0;
  uint64_t chunk_size = 0;  // 0 leaves it to the algorithm
  // Only for scripts, and up to so many bytes from all other ranks together.
  uint64_t up_to_by_script = 0;
  std::optional<Interconnect> interconnect = {};

  bool fits(const Demand& demand) const;
};

Span<const Rule> built_in_rules();
// Those with conditions that a tuning file cannot express. They come just before the others.
Span<const Rule> situational_rules();
// Whether a rule of either kind pairs the two. No other pair can be planned.
bool serves(Algorithm algorithm, Family family);

// What the user wants in place of the built-in rules.
struct Preferences {
  Algorithm forced = Algorithm::kAuto;  // wherever it applies
  uint64_t chunk_size = 0;
  Span<const Rule> tuned{};
};

struct Selection {
  Algorithm algorithm = Algorithm::kAuto;
  uint64_t chunk_size = 0;
  Fallback fallback = Fallback::kNone;  // why no rule applies
  bool is_preferred = false;            // by the user, and not by a built-in rule
};

// `applies` is asked about algorithms in the order of preference. With none, the result is kAuto.
template <class Applies>
Selection choose(const Demand& demand, const Preferences& preferences, const Applies& applies) {
  const auto first_of = [&](Span<const Rule> rules) -> const Rule* {
    for (const Rule& rule : rules) {
      if (rule.fits(demand) && applies(rule.algorithm)) return &rule;
    }
    return nullptr;
  };
  const Rule forced{demand.family, preferences.forced};
  const Rule* rule = serves(forced.algorithm, forced.family) ? first_of({&forced, 1}) : nullptr;
  if (rule == nullptr) rule = first_of(preferences.tuned);
  const bool is_preferred = rule != nullptr;
  if (rule == nullptr) rule = first_of(situational_rules());
  if (rule == nullptr) rule = first_of(built_in_rules());
  if (rule != nullptr) {
    return {rule->algorithm,
            preferences.chunk_size != 0 ? preferences.chunk_size : rule->chunk_size,
            Fallback::kNone, is_preferred};
  }
  return {};
}

}  // namespace rondo::plan
