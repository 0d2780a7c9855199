// The benchmark's collectives, made by NCCL instead of MPI.
#pragma once

#include <mpi.h>

#include <memory>

#include "cuda/nccl_library.h"
#include "tools/bench/call.h"

namespace rondo::bench::nccl {

using rondo::nccl::library;

bool has(const Collective& collective);

// Throws UsageError if the options ask for a collective, type or operator that NCCL lacks.
void check_support(const Options& options);

class Communicator {
 public:
  // Collective over `peers`, whose ranks it takes.
  Communicator(MPI_Comm peers, const Gpu& gpu);
  ~Communicator();
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;

  // Where NCCL leaves a result in another place than MPI does, this changes `layout` to say so.
  std::unique_ptr<Call> bind(const Point& point, const Options& options, const Buffers& buffers,
                             Layout& layout) const;

 private:
  const Gpu& gpu_;
  rondo::nccl::Comm comm_ = nullptr;
};

}  // namespace rondo::bench::nccl
