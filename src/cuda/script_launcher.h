// Launches the kernels that run scripts. Each has a stream to itself while it runs: ranks may start
// calls in different orders, and one kernel that queued behind another would hold its peers up.
#pragma once

#include "cuda/kernel_module.h"
#include "cuda/kernels/script.h"
#include "cuda/replays.h"
#include "cuda/streams.h"

namespace rondo::cuda {

class ScriptLauncher {
 public:
  // A stream, with the words by which its kernel tells of its end.
  using Queue = size_t;

  ScriptLauncher(Context& context, const KernelModule& kernels)
      : context_(context), kernels_(kernels), replays_(context) {}

  // Due before the first launch. Throws NeedsFallback.
  void prepare();

  // Nothing while all queues are taken, which is never for long. Throws Error.
  std::optional<Queue> launch(Kernel kernel, kernels::Script& script, size_t used_bytes,
                              Stream kind);
  // Any outcome but kRunning frees the queue. Throws Error if the kernel has faulted.
  kernels::Outcome outcome(Queue queue);
  // False while the kernel is queued behind other work.
  bool has_started(Queue queue) const {
    return __atomic_load_n(&report_of(queue).has_started, __ATOMIC_RELAXED) != 0;
  }
  // Waits for the kernel, which does not wait long for its peers, and frees the queue.
  void abandon(Queue queue);

  // As Launcher::settle().
  bool settle();

 private:
  // The last is on Stream::kAfterLegacy.
  static constexpr size_t kQueues = 5;

  struct State {
    CUstream stream = nullptr;
    Owned<CUstream> own_stream;  // the first and the last queue use those of other launches
    bool is_taken = false;
    bool is_settled = true;
  };

  bool has_stream(State& state);
  kernels::Report& report_of(Queue queue) const {
    return static_cast<kernels::Report*>(reports_.get())[queue];
  }
  kernels::Outcome read_outcome(Queue queue) const;

  Context& context_;
  const KernelModule& kernels_;
  std::array<State, kQueues> queues_;
  Replays replays_;
  Owned<void*> reports_;
  Owned<CUdeviceptr> counters_;
  HealthCheck health_;
};

}  // namespace rondo::cuda
