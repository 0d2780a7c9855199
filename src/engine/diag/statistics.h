// Counts each call under the path that it took.
#pragma once

#include "engine/exec/backend.h"

namespace rondo::engine {

// Under coll_rondo_strict a staged call gets an error. That comes after the call, so that no
// peer is left waiting.
void count_call(CallState& state, const Path& path);

}  // namespace rondo::engine
