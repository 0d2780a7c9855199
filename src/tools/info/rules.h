// The rules that choose algorithms.
#pragma once

#include <ostream>

#include "tuning/file.h"

namespace rondo::info {

// As a tuning file, led by a comment with tables of the built-in ones.
void print_rules(std::ostream& out, const tuning::Tuning& tuned);

}  // namespace rondo::info
