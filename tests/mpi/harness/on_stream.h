// Communicators with a CUDA stream, made as a program written for MPICH's extension would.
#pragma once

#include <rondo.h>

#include <functional>

#include "harness/communicator.h"
#include "harness/driver.h"

namespace rondo::test {

// Whether calls on a stream are to be kernels in this job, as its script says with
// RONDO_TEST_STREAM_KERNELS. If not, they are to be blocking calls.
bool expects_kernels_on_streams();

class OnStream {
 public:
  // With a non-blocking stream of its own, unless it is given one.
  explicit OnStream(const Communicator& parent, cudaStream_t given = nullptr);
  ~OnStream();
  OnStream(const OnStream&) = delete;
  OnStream& operator=(const OnStream&) = delete;

  [[nodiscard]] const Communicator& communicator() const { return communicator_; }
  [[nodiscard]] MPI_Comm handle() const { return communicator_.handle(); }
  [[nodiscard]] cudaStream_t stream() const { return stream_; }
  void wait() const { must(cudaStreamSynchronize(stream_)); }

  // Records what `enqueue` does. The caller destroys the result.
  cudaGraphExec_t capture(const std::function<void()>& enqueue) const;

 private:
  MPI_Comm attach(const Communicator& parent);

  bool owns_stream_;
  cudaStream_t stream_;
  MPIX_Stream wrapped_ = MPIX_STREAM_NULL;
  Communicator communicator_;
};

}  // namespace rondo::test
