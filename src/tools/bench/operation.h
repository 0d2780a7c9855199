// One point's call on one set of buffers, ready to be made again and again.
#pragma once

#include <mpi.h>

#include <map>
#include <memory>

#include "tools/bench/call.h"
#include "tools/bench/compute_kernel.h"
#include "tools/bench/nccl.h"
#include "tools/bench/streams.h"

namespace rondo::bench {

// Where the calls go.
struct Venue {
  MPI_Comm comm;
  const Gpu* gpu = nullptr;                  // For the forms on a stream.
  const nccl::Communicator* nccl = nullptr;  // If set, it takes the place of `comm`.
};

class Operation {
 public:
  // Collective, for the persistent form.
  Operation(const Point& point, const Options& options, const Buffers& buffers, Venue venue);

  const Layout& layout() const { return layout_; }

  // Makes Point::calls_per_run() calls.
  void run();

  // For the forms on a stream. A graph is captured at the first batch of its length.
  void run_batch(size_t calls);

  // Computes for `seconds` between the start and the wait, in equal slices with a test between each
  // two. The time inside the tests is extra.
  void run_while_computing(double seconds, int tests);

  // Launches the kernel right after the start, and waits for both.
  void run_beside(const ComputeKernel& kernel);

 private:
  void start();
  void finish();

  Form form_;
  size_t calls_per_run_;
  const Gpu* gpu_;
  const Buffers& buffers_;
  Layout layout_;
  std::unique_ptr<Call> call_;
  std::map<size_t, Graph> graphs_;
};

}  // namespace rondo::bench
