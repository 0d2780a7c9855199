// A call in NCCL's terms, if NCCL gives MPI's result for it.
#pragma once

#include "cuda/nccl_library.h"
#include "engine/call_state.h"

namespace rondo::engine {

// By what all ranks have in common.
bool nccl_can_compute(const Signature& call);

// For such a call. Nothing if this rank's buffers do not suit NCCL.
std::optional<nccl::Call> arguments_for_nccl(const CallState& state);

}  // namespace rondo::engine
