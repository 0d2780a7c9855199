// The report as JSON, whose fields docs/profiling.md lists. Ranks send each other the same text
// that rank 0 writes to the file.
#pragma once

#include <string>
#include <vector>

#include "base/profile.h"

namespace rondo::reporting {

struct Process {
  Counters& counters;
  const Profile& profile;
  bool uses_cuda = false;
  int ranks_in_job = 0;  // 0 if unknown
  std::string mpi_library;
};

// The report of this process, with `others` added to it. Throws if one of those is no report.
std::string document_of(const Process& process, const std::vector<std::string>& others);

}  // namespace rondo::reporting
