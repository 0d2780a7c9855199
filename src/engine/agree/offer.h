// What this rank brings to a handshake: its descriptor, and the scratch that stands in for buffers
// which peers cannot map.
#pragma once

#include <string>

#include "cuda/scratch_pool.h"
#include "engine/call_state.h"
#include "engine/memory/host_buffers.h"

namespace rondo::engine {

// What a call keeps until its end, if it runs on kernels.
struct Holdings {
  cuda::ScratchPool::Lease scratch;
  cuda::ScratchPool::Lease flags;
  std::unique_ptr<HostBuffers> host_buffers;
};

struct Offer {
  std::vector<std::byte> descriptor;
  Holdings holdings;
  std::string trouble;  // behind the fallback in the descriptor
};

// All but the first are false at first. The ranks set one together when they go round again.
struct OfferTerms {
  bool remembers_device = false;
  bool only_scratch = false;  // peers must not be given the program's memory
  bool script_room = false;   // is needed even though peers can map this rank's buffers
  bool with_host = false;     // host buffers are to be offered to the kernels too
};

// Trouble does not throw: it goes into the descriptor, since the peers must hear of it.
// With host buffers, it calls Open MPI.
Offer make_offer(CallState& state, const OfferTerms& terms);

}  // namespace rondo::engine
