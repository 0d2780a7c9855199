// One point's call on one set of buffers, ready to be made again and again.
#pragma once

#include <mpi.h>

#include <memory>

#include "tools/bench/call.h"
#include "tools/bench/compute_kernel.h"
#include "tools/bench/nccl.h"

namespace rondo::bench {

// Where the calls go.
struct Venue {
  MPI_Comm comm;
  const nccl::Communicator* nccl = nullptr;  // If set, it takes the place of `comm`.
};

class Operation {
 public:
  // Collective, for the persistent form.
  Operation(const Point& point, const Options& options, const Buffers& buffers, Venue venue);

  const Layout& layout() const { return layout_; }

  void run();

  // Computes for `seconds` between the start and the wait, in equal slices with a test between each
  // two. The time inside the tests is extra.
  void run_while_computing(double seconds, int tests);

  // Launches the kernel right after the start, and waits for both.
  void run_beside(const ComputeKernel& kernel);

 private:
  void start();
  void finish();

  const Buffers& buffers_;
  Layout layout_;
  std::unique_ptr<Call> call_;
};

}  // namespace rondo::bench
