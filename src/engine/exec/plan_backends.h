// The back ends that run plans from the host: inside a node, and over UCX in either layout.
#pragma once

#include "engine/exec/backend.h"

namespace rondo::engine {

const Backend* new_node_backend();
const Backend* new_network_backend(bool flat);

}  // namespace rondo::engine
