// The numbers that a rule may have, in the order in which they are written.
#pragma once

#include "plan/rules.h"

namespace rondo::tuning {

enum class Scope : uint8_t { kAnywhere, kInsideNode, kOverNetwork };

struct Field {
  const char* name;
  uint64_t plan::Rule::*value;
  bool is_size;
  uint64_t least;
  Scope scope;
};

inline constexpr Field kFields[] = {
    {"ranks", &plan::Rule::ranks, false, 1, Scope::kAnywhere},
    {"gpus", &plan::Rule::gpus, false, 1, Scope::kInsideNode},
    {"nodes", &plan::Rule::nodes, false, 1, Scope::kOverNetwork},
    {"from", &plan::Rule::from, true, 1, Scope::kAnywhere},
    {"up_to", &plan::Rule::up_to, true, 1, Scope::kAnywhere},
    {"up_to_per_node", &plan::Rule::up_to_per_node, true, 1, Scope::kOverNetwork},
    {"chunk_size", &plan::Rule::chunk_size, true, 256, Scope::kAnywhere},
};

}  // namespace rondo::tuning
