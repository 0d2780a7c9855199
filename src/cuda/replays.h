// Launches that keep coming back, as CUDA graphs of one kernel: the driver starts one of those in
// half the time. A graph is known by its kernel and arguments alone, so none can go stale.
#pragma once

#include <unordered_map>
#include <vector>

#include "base/span.h"
#include "cuda/context.h"

namespace rondo::cuda {

struct Launch {
  CUfunction function;
  unsigned blocks;  // follows from the arguments
  unsigned threads;
  Span<const std::byte> arguments;
};

class Replays {
 public:
  explicit Replays(Context& context) : context_(context) {}

  // Needs the context to be current. Throws Error.
  void launch(const Launch& launch, CUstream stream, bool may_recur);

 private:
  struct Entry {
    unsigned sightings = 0;
    // These come with the graph.
    CUfunction function = nullptr;
    std::vector<std::byte> arguments;
    Owned<CUgraphExec> graph;
  };

  // Null while the launch has been too rare to repay a graph, or if the driver will not make one.
  CUgraphExec graph_of(const Launch& launch, void** extra);
  void make_room();
  Owned<CUgraphExec> instantiate(const Launch& launch, void** extra) const;

  Context& context_;
  std::unordered_map<uint64_t, Entry> entries_;  // by digest
};

}  // namespace rondo::cuda
