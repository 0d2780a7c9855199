// Errors, to and from MPI's codes.
#pragma once

#include <mpi.h>

#include <string>

#include "base/error.h"

namespace rondo::mpi {

inline int code_of(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::kNone: return MPI_SUCCESS;
    case ErrorKind::kMismatch: return MPI_ERR_NOT_SAME;
    case ErrorKind::kBuffer: return MPI_ERR_BUFFER;
    case ErrorKind::kStrict: return MPI_ERR_UNSUPPORTED_OPERATION;
    default: return MPI_ERR_OTHER;
  }
}

inline void check(int code) {
  if (code == MPI_SUCCESS) return;
  throw Error(ErrorKind::kLibrary, "Open MPI returned error " + std::to_string(code));
}

}  // namespace rondo::mpi
