// The simulated machine, as the environment describes it. README.md has the syntax.
#pragma once

#include <cuda.h>

#include <array>
#include <bitset>
#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

namespace simcuda {

// A "gpu" is an index on the machine; a "device" is an ordinal under the visibility mask.
constexpr int kMaxGpus = 8;

using PeerMatrix = std::array<std::bitset<kMaxGpus>, kMaxGpus>;

// Calls first_call to last_call of one function, counted from 1, fail.
struct Fault {
  std::string function;
  CUresult error = CUDA_ERROR_UNKNOWN;
  uint64_t first_call = 1;
  uint64_t last_call = UINT64_MAX;
  uint64_t calls_seen = 0;
};

struct Settings {
  uint64_t host_id = 0;
  std::vector<int> gpu_of_device;
  PeerMatrix peers;
  PeerMatrix broken_peers;
  PeerMatrix nvlink;
  size_t memory_bytes = 0;
  std::chrono::microseconds delay{0};
  bool launch_blocking = false;
  bool mps = false;
  std::vector<Fault> faults;  // Those that apply to this rank.
};

// Throws an Error that names the variable if a value is bad.
Settings read_settings();

// Differs between hosts, so that simulated nodes do not seem to share GPUs.
CUuuid gpu_uuid(uint64_t host_id, int gpu);

}  // namespace simcuda
