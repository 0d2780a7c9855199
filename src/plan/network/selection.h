// Chooses an algorithm between nodes. It uses only what every rank knows.
#pragma once

#include "plan/network/layout.h"
#include "plan/rules.h"

namespace rondo::plan {

// Never declines.
Selection select(const Job& job, const Preferences& preferences);

}  // namespace rondo::plan
