// One point's collective, bound to its buffers and ready to be called again and again.
#pragma once

#include <mpi.h>

#include <functional>
#include <vector>

#include "tools/bench/buffers.h"
#include "tools/bench/collectives.h"
#include "tools/bench/compute_kernel.h"
#include "tools/bench/nccl.h"
#include "tools/bench/point.h"

namespace rondo::bench {

class Operation {
 public:
  enum class Venue { kMeasured, kTwin };

  // Collective, for the persistent form.
  Operation(const Point& point, const Options& options, const World& world, const Buffers& buffers,
            Venue venue = Venue::kMeasured);
  ~Operation();
  Operation(const Operation&) = delete;
  Operation& operator=(const Operation&) = delete;

  const Layout& layout() const { return layout_; }

  // From now on run() calls NCCL instead of MPI.
  void use(const nccl::Communicator& nccl, const Point& point, const Options& options);

  void run();

  // Computes for `seconds` between the start and the wait, in equal slices with a test between each
  // two. The time inside the tests is extra.
  void run_while_computing(double seconds, int tests);

  // Launches the kernel right after the start, and waits for both.
  void run_beside(const ComputeKernel& kernel);

 private:
  void describe_blocks(const Point& point, const Options& options);
  void describe_subarrays(const Shape& shape);
  void start();
  void finish();

  const Collective& collective_;
  Form form_;
  const Buffers& buffers_;
  Layout layout_;
  Arguments arguments_;
  std::vector<MPI_Datatype> subarrays_;
  MPI_Request request_ = MPI_REQUEST_NULL;
  std::function<void()> nccl_call_;
};

}  // namespace rondo::bench
