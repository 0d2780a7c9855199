// Rondo's streams and events in a context. They take no GPU memory, so staging can count on them.
//
// None is the legacy default stream: using that would wait for all the program's blocking streams,
// and ruin a capture on any of them.
#pragma once

#include "cuda/context.h"

namespace rondo::cuda {

enum class Stream : uint8_t {
  kIndependent,  // waits for nothing of the program's
  kAfterLegacy,  // a blocking stream, whose work waits for the legacy stream's and nothing else
  kEnd
};

// All need the context to be current, and throw NeedsFallback.
class Streams {
 public:
  explicit Streams(Context& context) : context_(context) {}

  CUstream get(Stream kind) {
    Owned<CUstream>& stream = streams_[static_cast<size_t>(kind)];
    if (!stream) stream = make(kind);
    return stream.get();
  }

  Owned<CUstream> make(Stream kind) const {
    int least_priority = 0;
    int greatest_priority = 0;
    CUstream made = nullptr;
    const unsigned flags =
        kind == Stream::kIndependent ? CU_STREAM_NON_BLOCKING : CU_STREAM_DEFAULT;
    // Peers wait for Rondo's work, so it goes ahead of the program's own.
    RONDO_CUDA_OR_FALL_BACK(kernels, cuCtxGetStreamPriorityRange, &least_priority,
                            &greatest_priority);
    RONDO_CUDA_OR_FALL_BACK(kernels, cuStreamCreateWithPriority, &made, flags, greatest_priority);
    return {context_, made, driver().cuStreamDestroy};
  }

  Owned<CUevent> take_event() {
    if (spare_events_.empty()) {
      CUevent event = nullptr;
      RONDO_CUDA_OR_FALL_BACK(kernels, cuEventCreate, &event, CU_EVENT_DISABLE_TIMING);
      return {context_, event, driver().cuEventDestroy};
    }
    Owned<CUevent> event = std::move(spare_events_.back());
    spare_events_.pop_back();
    return event;
  }
  void give_back(Owned<CUevent> event) { spare_events_.push_back(std::move(event)); }

  // A hint for the next blocking call: the last one launched on kAfterLegacy.
  bool launched_behind = false;

 private:
  Context& context_;
  std::array<Owned<CUstream>, static_cast<size_t>(Stream::kEnd)> streams_;
  std::vector<Owned<CUevent>> spare_events_;
};

// For a caller that polls a word which a kernel writes as it ends. One that faults never does.
class HealthCheck {
 public:
  // Throws Error, some polls after a fault.
  void poll(const Context& context, CUstream stream) {
    constexpr unsigned kPollsPerCheck = 8192;
    if (++polls_ % kPollsPerCheck != 0) return;
    const Scope scope(context);
    const CUresult result = driver().cuStreamQuery(stream);
    if (result != CUDA_ERROR_NOT_READY) check(result, "a kernel");
  }

 private:
  unsigned polls_ = 0;
};

}  // namespace rondo::cuda
