// What this rank brings to a handshake: its descriptor, and the scratch that stands in for buffers
// which peers cannot map.
#pragma once

#include <string>

#include "cuda/scratch_pool.h"
#include "engine/call_state.h"

namespace rondo::engine {

struct Offer {
  std::vector<std::byte> descriptor;
  cuda::ScratchPool::Lease scratch;
  std::string trouble;  // behind the fallback in the descriptor
};

struct OfferTerms {
  bool remembers_device;
  bool only_scratch;  // peers must not be given the program's memory
};

// Trouble does not throw: it goes into the descriptor, since the peers must hear of it.
Offer make_offer(const CallState& state, const OfferTerms& terms);

}  // namespace rondo::engine
