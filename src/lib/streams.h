// What the library keeps, as an attribute, on a communicator that has a stream.
#pragma once

#include "lib/component.h"
#include "lib/rondo.h"
#include "mpi/communicator.h"

struct RondoStream {
  CUcontext context = nullptr;  // null unless it is a CUDA stream
  CUstream handle = nullptr;
};

namespace rondo::lib {

struct StreamCommunicator {
  MPIX_Stream given;
  RondoStream stream;
  RondoQueue* queue = nullptr;  // null without the component, and on a duplicate
  std::optional<mpi::Communicator> shape = {};

  // Null if it has no stream. Throws Refusal.
  static StreamCommunicator* of(MPI_Comm comm);
  // Null if its calls are kernels on the stream.
  const char* why_not_kernels() const;
};

}  // namespace rondo::lib
