// The one way by which an error leaves the library: a line that says why, and MPI's error handler.
#pragma once

#include <mpi.h>

#include <cstdio>
#include <stdexcept>

namespace rondo::lib {

struct Refusal : std::runtime_error {
  Refusal(int its_code, const std::string& cause) : runtime_error(cause), code(its_code) {}
  int code;
};

inline void require(bool condition, int code, const char* cause) {
  if (!condition) throw Refusal(code, cause);
}

// Returns what `body` does, which is an error code whose handler has already been called.
template <class Body>
int guarded(const char* function, MPI_Comm comm, const Body& body) {
  try {
    return body();
  } catch (const std::exception& error) {
    const auto* const refusal = dynamic_cast<const Refusal*>(&error);
    const int code = refusal != nullptr ? refusal->code : MPI_ERR_OTHER;
    std::fprintf(stderr, "rondo: %s failed: %s\n", function, error.what());
    PMPI_Comm_call_errhandler(comm != MPI_COMM_NULL ? comm : MPI_COMM_WORLD, code);
    return code;
  }
}

}  // namespace rondo::lib
