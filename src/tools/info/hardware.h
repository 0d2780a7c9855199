// The GPUs, links and NICs of this node, as the driver and hwloc show them.
#pragma once

#include <ostream>
#include <string>

#include "cuda/driver.h"
#include "topo/islands.h"
#include "topo/nic.h"

namespace rondo::info {

struct Gpu {
  CUdevice device;
  std::string name;
  std::string uuid;
  std::optional<topo::PciAddress> address;
  size_t memory = 0;
  std::string capability;  // "9.0"
};

struct Survey {
  std::vector<Gpu> gpus;
  topo::Reach reach;
  topo::Reach nvlink;

  // Indices into `gpus`, in the order that a job on all of them would take.
  std::vector<int> ring() const;
};

// Throws Error with the reason why there are no GPUs to show.
Survey query_driver();

// Says so if there is no driver or no GPU. Creates no CUDA context.
void print_hardware(std::ostream& out);

std::string link_layer_text(const topo::Nic& port);
// Why it is passed over, or "fit".
std::string fitness_text(const topo::Nic& port);
std::string rate_text(double gigabytes_per_second);

}  // namespace rondo::info
