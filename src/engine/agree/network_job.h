// A call as the plans over UCX see it, from what all ranks know alike.
#pragma once

#include "engine/call_state.h"
#include "plan/network/selection.h"

namespace rondo::engine {

inline uint64_t volume_of(const CallState& state) {
  const Signature& call = state.call.signature;
  return plan::volume_of(call.collective, call.bytes, state.communicator.size);
}

struct NetworkJob {
  // `group` is one of plan::kGroups.
  NetworkJob(const CallState& state, size_t group)
      : job{state.communicator.cluster->nodes(group),
            state.call.signature.collective,
            volume_of(state),
            state.call.signature.root,
            group == plan::kFlat,
            0,
            state.call.ordered} {
    const plan::Selection selection = plan::select(job, state.communicator.preferences(true));
    job.chunk_bytes = selection.chunk_size;
    algorithm = selection.algorithm;
  }

  plan::Job job;
  Algorithm algorithm;
};

}  // namespace rondo::engine
