// Which of rondo-bench's options cannot go together.
#pragma once

#include <set>
#include <string_view>

#include "tools/bench/options.h"

namespace rondo::bench {

// `given` has the names of the flags on the command line. Throws UsageError.
void check_conflicts(const Options& options, const std::set<std::string_view>& given);

}  // namespace rondo::bench
