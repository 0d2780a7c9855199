// A launch with its parameter copied, and a graph, which holds at most one.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "context.h"

namespace simcuda {

struct Launch {
  std::shared_ptr<Context> context;
  CUfunction function;
  unsigned blocks;
  unsigned threads;
  std::vector<std::max_align_t> parameter;
};

struct Graph {
  std::shared_ptr<Context> context;
  uint64_t id;
  std::optional<Launch> node = {};

  void add(Launch launch) {
    if (node) throw Error{CUDA_ERROR_NOT_SUPPORTED, "only one node is simulated"};
    node = std::move(launch);
  }
};

}  // namespace simcuda
