// Rondo's lines on standard error.
#pragma once

#include <string>
#include <vector>

#include "base/error.h"
#include "base/parameters.h"

namespace rondo {

void say(const std::string& line);
// In one write, so that other ranks' lines do not come between them.
void say_together(const std::vector<std::string>& lines);

inline bool verbose(int level) { return parameters.verbose >= level; }

// The other reasons are the program's own doing, and belong in the report.
inline bool deserves_notice(Fallback reason) {
  return reason == Fallback::k_ipc || reason == Fallback::k_kernels ||
         reason == Fallback::k_memory || reason == Fallback::k_network;
}

// Tells the user about a fault in the set-up that costs speed, once for each reason.
void notice(Fallback reason, const std::string& detail);

// Says what went wrong in a collective, which an MPI error code cannot, and returns the kind.
ErrorKind report_error(const char* collective, const std::exception& error);

}  // namespace rondo
