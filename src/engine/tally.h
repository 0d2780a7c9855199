// Counts each call under the path that it took.
#pragma once

#include "base/algorithm.h"
#include "engine/call.h"

namespace rondo::engine {

void tally_kernel_call(const Call& call, Algorithm algorithm, bool through_scratch);
void tally_staged_call(const Call& call, Fallback reason);

// Throws Error under coll_rondo_strict. It comes after the staged call, so that no peer is left
// waiting.
void refuse_if_strict(Fallback reason);

}  // namespace rondo::engine
