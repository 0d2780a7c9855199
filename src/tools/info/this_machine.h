// Describes the node that this runs on, for the model.
#pragma once

#include "model/machine.h"

namespace rondo::info {

// It has the GPUs that this process sees, and copies data between them. Throws Error.
model::Machine this_machine();

}  // namespace rondo::info
