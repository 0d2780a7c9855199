// The benchmark's collectives, made by NCCL instead of MPI.
#pragma once

#include <mpi.h>

#include <functional>

#include "cuda/nccl_library.h"
#include "tools/bench/buffers.h"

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

  // Returns a function that makes the call and waits for its stream. Where NCCL leaves a result in
  // another place than MPI does, it changes `layout` to say so.
  std::function<void()> bind(const Collective& collective, const Shape& shape,
                             const Options& options, const Buffers& buffers, Layout& layout) const;

 private:
  const Gpu& gpu_;
  rondo::nccl::Comm comm_ = nullptr;
};

}  // namespace rondo::bench::nccl
