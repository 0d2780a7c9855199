// The hang report for calls on a stream. The program may be waiting in CUDA and not in MPI, so a
// thread looks at what the waiting kernel has written.
#pragma once

#include "cuda/bounce_pool.h"
#include "cuda/kernels/script.h"

namespace rondo::engine {

// Making and destroying one need the engine's lock.
class StreamWatch {
 public:
  // `name` is the communicator's. Throws NeedsFallback.
  StreamWatch(cuda::Context& context, int rank, int ranks, std::string name);
  ~StreamWatch();
  StreamWatch(const StreamWatch&) = delete;
  StreamWatch& operator=(const StreamWatch&) = delete;

  // For the kernels.
  uint64_t report_address() const { return memory_->kernel_address; }

  // Ends the thread. The caller must not hold the engine's lock.
  static void shut_down();

 private:
  static bool look_at_all();
  void look(Clock::time_point now);
  std::string cause() const;
  [[noreturn]] static void end_job();
  kernels::StreamReport& report() const {
    return *static_cast<kernels::StreamReport*>(memory_->data);
  }

  cuda::Context& context_;
  int rank_;
  int ranks_;
  std::string name_;
  // Unlike what the driver allocates, a bounce buffer can still be read after a reset.
  std::shared_ptr<cuda::BounceBuffer> memory_;
  // Of the kernel that was last seen waiting.
  uint64_t number_ = 0;
  Clock::time_point since_;
  bool has_told_ = false;
};

}  // namespace rondo::engine
