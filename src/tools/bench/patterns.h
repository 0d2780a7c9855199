// The table of point-to-point patterns. The rest of the benchmark treats one as a collective.
#pragma once

#include <vector>

#include "tools/bench/collectives.h"

namespace rondo::bench {

const std::vector<Collective>& patterns();

}  // namespace rondo::bench
