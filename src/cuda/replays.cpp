#include "cuda/replays.h"

#include <cstring>
#include <string_view>

#include "cuda/captures.h"
#include "cuda/kernels/batch.h"

namespace rondo::cuda {
namespace {

constexpr unsigned kSightingsForGraph = 8;
constexpr size_t kMostReplays = 512;

uint64_t digest_of_launch(const Launch& launch) {
  const std::string_view arguments(reinterpret_cast<const char*>(launch.arguments.data()),
                                   launch.arguments.size());
  return std::hash<std::string_view>()(arguments) ^ reinterpret_cast<uint64_t>(launch.function);
}

}  // namespace

CUgraphExec Replays::graph_of(const Launch& launch) {
  const uint64_t digest = digest_of_launch(launch);
  if (entries_.size() == kMostReplays && entries_.count(digest) == 0) make_room();
  Entry& entry = entries_[digest];
  if (!entry.graph && ++entry.sightings == kSightingsForGraph) {
    entry.function = launch.function;
    entry.arguments.assign(launch.arguments.begin(), launch.arguments.end());
    entry.graph = instantiate(launch);
  }
  const bool same =
      entry.function == launch.function && entry.arguments.size() == launch.arguments.size() &&
      std::memcmp(entry.arguments.data(), launch.arguments.data(), launch.arguments.size()) == 0;
  return same ? entry.graph.get() : nullptr;
}

// The driver lets a graph that is running finish.
void Replays::make_room() {
  for (auto next = entries_.begin(); next != entries_.end();) {
    next = next->second.graph ? std::next(next) : entries_.erase(next);
  }
  if (entries_.size() > kMostReplays / 2) entries_.clear();
}

Owned<CUgraphExec> Replays::instantiate(const Launch& launch) const {
  CUgraph graph = nullptr;
  if (driver().cuGraphCreate(&graph, 0) != CUDA_SUCCESS) return {};
  note_own_graph();
  const Owned<CUgraph> description(context_, graph, driver().cuGraphDestroy);
  CUDA_KERNEL_NODE_PARAMS kernel{};
  kernel.func = launch.function;
  kernel.gridDimX = launch.blocks;
  kernel.blockDimX = kernels::kThreads;
  kernel.gridDimY = kernel.gridDimZ = kernel.blockDimY = kernel.blockDimZ = 1;
  kernel.extra = launch.extra;
  CUgraphNode node = nullptr;
  CUgraphExec instance = nullptr;
  if (driver().cuGraphAddKernelNode(&node, graph, nullptr, 0, &kernel) != CUDA_SUCCESS ||
      driver().cuGraphInstantiateWithFlags(&instance, graph, 0) != CUDA_SUCCESS) {
    return {};
  }
  note_own_instance();
  return {context_, instance, driver().cuGraphExecDestroy};
}

}  // namespace rondo::cuda
