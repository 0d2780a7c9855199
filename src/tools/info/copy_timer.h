// Times copies to and between this node's GPUs, for the rates that neither hwloc nor the driver
// tells.
#pragma once

#include <functional>

#include "tools/info/hardware.h"

namespace rondo::info {

// GPUs are named by their index in the survey. Rates are in GB/s. Throws Error.
class CopyTimer {
 public:
  explicit CopyTimer(const Survey& survey);

  // Of copies to all of those at once, together.
  double rate_from(size_t gpu, const std::vector<size_t>& targets) const;
  double rate_from_host(size_t gpu) const;

 private:
  struct Buffer {
    CUcontext context;
    CUdeviceptr address;
  };

  double best_rate(const std::vector<size_t>& targets,
                   const std::function<void(CUdeviceptr)>& copy_to) const;

  std::vector<Buffer> buffers_;
};

}  // namespace rondo::info
