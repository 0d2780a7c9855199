// rondo-info --check: what stands between a program in this environment and the kernel path.
#pragma once

#include <ostream>

namespace rondo::info {

// Initialises MPI. Only rank 0 prints, and only it returns false if something failed: a launcher
// would kill it before it had printed if another rank failed first.
bool check_installation(std::ostream& out);

}  // namespace rondo::info
