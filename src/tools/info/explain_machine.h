// How long a call would take on the links of a modelled machine, and how near that is to their
// limit.
#pragma once

#include <ostream>

#include "tools/info/options.h"

namespace rondo::info {

// For options that have a machine.
void explain_on_machine(std::ostream& out, const Options& options, const model::Machine& machine);

}  // namespace rondo::info
