// A communicator's calls on one of the program's streams. The ranks agree once, when it is made.
// After that a call is only a launch on each rank, and the kernels meet on the GPU.
#pragma once

#include <functional>

#include "engine/communicator.h"
#include "engine/stream/arena.h"
#include "engine/stream/stream_plans.h"
#include "engine/stream/stream_watch.h"

namespace rondo::engine {

// All of it needs the engine's lock.
class StreamQueue {
 public:
  struct Request {
    CUcontext context;  // null on a rank that has no CUDA stream
    CUstream stream;
    std::vector<plan::Routes::Route> neighbors;  // to which this rank sends
    // Makes an ordinary Allreduce of a word at this address, from which the ranks learn their
    // nodes, GPUs and links. It is called without the lock.
    std::function<void(uint64_t)> introduce;
  };

  // All ranks call it together, and it waits for them and for the GPU. Null on all if kernels
  // cannot serve, and `why_not` then says why. Throws Error.
  static std::unique_ptr<StreamQueue> open(Communicator& communicator, const Request& request,
                                           std::string& why_not);
  StreamQueue(const Communicator& communicator, const Request& request);
  ~StreamQueue();
  StreamQueue(const StreamQueue&) = delete;
  StreamQueue& operator=(const StreamQueue&) = delete;

  // False, on all ranks, if the call must be made as a blocking one. Throws Error.
  bool enqueue(const Call& call);

 private:
  class Opening;

  void launch(const Call& call, const StreamPlans::Launches& launches);
  void hold_layouts(const Call& call);
  bool is_capturing() const;
  bool stream_is_idle() const;

  int rank_;
  int ranks_;
  CUstream stream_;
  bool launches_early_ = false;
  std::shared_ptr<cuda::Context> context_;
  std::optional<Arena> arena_;
  std::optional<StreamWatch> watch_;
  std::optional<StreamPlans> plans_;
  // Irregular types whose pieces kernels may still read, and whether a graph has one of those.
  std::map<std::shared_ptr<Datatype>, bool> types_;
};

}  // namespace rondo::engine
