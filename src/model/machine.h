// A node, as the links that join its GPUs and NICs. Rates are in GB/s, in each direction.
#pragma once

#include <string>
#include <vector>

#include "plan/topology.h"

namespace rondo::model {

struct Machine {
  struct Gpu {
    int socket;
    double pcie_rate;
    double nvlink_rate;  // to all its peers together
    int nic = -1;
  };
  struct Nic {
    int socket;
    double rate;
  };

  std::string name;
  std::vector<Gpu> gpus;  // in ring order
  // By pair of GPUs; 0 where they have no NVLink.
  std::vector<std::vector<double>> nvlink_rates;
  double socket_rate = 0;
  std::vector<Nic> nics;

  int size() const { return static_cast<int>(gpus.size()); }
  const Gpu& gpu(int index) const { return gpus[static_cast<size_t>(index)]; }
  double nvlink_rate(int gpu, int other) const {
    return nvlink_rates[static_cast<size_t>(gpu)][static_cast<size_t>(other)];
  }
  // With a rank on each GPU.
  plan::Topology topology() const;

  // Spreads so many NICs over the sockets, and deals each GPU one of the nearest.
  void fit_nics(int count, double rate);
  // Leaves out all GPUs after so many.
  void keep_gpus(int count);
};

const std::vector<Machine>& built_in_machines();

}  // namespace rondo::model
