// The back ends that run plans from the host: inside a node, and over UCX in each layout.
#pragma once

#include "engine/exec/backend.h"

namespace rondo::engine {

const Backend* new_node_backend();
// `group` is one of plan::kGroups.
const Backend* new_network_backend(size_t group);

}  // namespace rondo::engine
