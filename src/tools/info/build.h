// What this installation was built with, and for.
#pragma once

#include <ostream>

namespace rondo::info {

void print_build(std::ostream& out);
// Opens UCX as the component would.
void print_ucx(std::ostream& out);

}  // namespace rondo::info
