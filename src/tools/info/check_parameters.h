// Parameters that make calls slower, and where a parameter was set.
#pragma once

#include "tools/info/findings.h"
#include "tools/info/job.h"

namespace rondo::info {

// "; NAME is set in FILE", or in the environment, for each of them that is set at all.
std::string origins_of(const Settings& settings, const std::vector<std::string>& names);

void check_parameters(const Settings& settings, Findings& findings);

}  // namespace rondo::info
