// Counts each call under the path that it took.
#pragma once

#include "base/algorithm.h"
#include "engine/trace.h"

namespace rondo::engine {

void tally_kernel_call(const Call& call, Algorithm algorithm, bool through_scratch, Trace& trace);
void tally_staged_call(const Call& call, Fallback reason, Trace& trace);

// Throws Error under coll_rondo_strict. It comes after the staged call, so that no peer is left
// waiting.
void refuse_if_strict(Fallback reason);

}  // namespace rondo::engine
