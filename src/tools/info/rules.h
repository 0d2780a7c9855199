// The tables by which algorithms are chosen.
#pragma once

#include <ostream>

namespace rondo::info {

void print_rules(std::ostream& out);

}  // namespace rondo::info
