// The GPUs, links and NICs of this node, as the driver and hwloc show them.
#pragma once

#include <ostream>
#include <string>

#include "topo/nic.h"

namespace rondo::info {

// Says so if there is no driver or no GPU. Creates no CUDA context.
void print_hardware(std::ostream& out);

std::string link_layer_text(const topo::Nic& port);
// Why it is passed over, or "fit".
std::string fitness_text(const topo::Nic& port);
std::string rate_text(double gigabytes_per_second);

}  // namespace rondo::info
