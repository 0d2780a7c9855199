// What the component does for librondo, which looks it up at run time under this name. A program
// may meet a component of another release than its library's, and then does without.
#pragma once

#include <cuda.h>

#include "base/reduction.h"
#include "mpi/arguments.h"

struct RondoQueue;

namespace rondo::mpi {

// None of these throws. The version changes with any of the types that they take.
struct LibraryServices {
  static constexpr const char* kSymbol = "rondo_services_for_library";
  static constexpr int kVersion = 1;

  int version;
  // Has kernels run in place of the library's own operator on its own type.
  void (*name_reduction)(MPI_Op op, MPI_Datatype type, Reduction reduction);
  // All ranks call it together. Null if the component does not serve the communicator.
  RondoQueue* (*open)(MPI_Comm communicator, CUcontext context, CUstream stream);
  // Null if calls are kernels on the stream.
  const char* (*why_not_kernels)(const RondoQueue* queue);
  // Returns an MPI error code. All ranks find `is_queued` alike; if not, nothing has been done.
  int (*enqueue)(RondoQueue* queue, const RondoArguments* arguments, bool* is_queued);
  void (*close)(RondoQueue* queue);
  bool (*serves)(MPI_Comm communicator);
};

}  // namespace rondo::mpi
