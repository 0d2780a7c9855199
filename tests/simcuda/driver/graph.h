// A launch with its parameter copied, and a graph, which is a chain of them.
#pragma once

#include <cstddef>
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
  std::vector<Launch> nodes = {};
};

}  // namespace simcuda
