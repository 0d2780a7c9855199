// The start of a tool that runs as the ranks of a job.
#pragma once

#include <cstdlib>
#include <iostream>

#include "tools/values.h"

namespace rondo::bench {

// The GPU is chosen before MPI_Init, when only the launcher can say where this process stands.
inline int local_rank() {
  for (const char* name : {"OMPI_COMM_WORLD_LOCAL_RANK", "SLURM_LOCALID"}) {
    if (const char* value = std::getenv(name)) {
      return static_cast<int>(std::strtol(value, nullptr, 10));
    }
  }
  return 0;
}

// Every rank finds the same fault. One reports it and fails; if the others failed too, the launcher
// could kill that one before it had printed.
inline int refuse(const char* tool, const tools::UsageError& error, int rank) {
  constexpr int kUsageStatus = 2;
  if (rank != 0) return EXIT_SUCCESS;
  std::cerr << tool << ": " << error.what() << "\nTry '" << tool << " --help'.\n";
  return kUsageStatus;
}

// In one write: of a job that aborts, mpirun sends the start of a line to its standard output.
inline void report_fatal(const char* tool, const std::exception& error, int rank) {
  std::cerr << std::string(tool) + ": rank " + std::to_string(rank) + ": " + error.what() + '\n';
}

}  // namespace rondo::bench
