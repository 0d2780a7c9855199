#include "cuda/replays.h"

#include <cstring>
#include <string_view>

#include "base/counters.h"
#include "base/parameters.h"
#include "cuda/captures.h"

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

void Replays::launch(const Launch& launch, CUstream stream, bool may_recur) {
  size_t bytes = launch.arguments.size();
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, const_cast<std::byte*>(launch.arguments.data()),
                   CU_LAUNCH_PARAM_BUFFER_SIZE, &bytes, CU_LAUNCH_PARAM_END};
  if (CUgraphExec graph = parameters.graphs && may_recur ? graph_of(launch, extra) : nullptr) {
    RONDO_CUDA(cuGraphLaunch, graph, stream);
    counters.launches_replayed.add();
  } else {
    RONDO_CUDA(cuLaunchKernel, launch.function, launch.blocks, 1, 1, launch.threads, 1, 1, 0,
               stream, nullptr, extra);
  }
  counters.launches.add();
}

CUgraphExec Replays::graph_of(const Launch& launch, void** extra) {
  const uint64_t digest = digest_of_launch(launch);
  if (entries_.size() == kMostReplays && entries_.count(digest) == 0) make_room();
  Entry& entry = entries_[digest];
  if (!entry.graph && ++entry.sightings == kSightingsForGraph) {
    entry.function = launch.function;
    entry.arguments.assign(launch.arguments.begin(), launch.arguments.end());
    entry.graph = instantiate(launch, extra);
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

Owned<CUgraphExec> Replays::instantiate(const Launch& launch, void** extra) const {
  CUgraph graph = nullptr;
  if (driver().cuGraphCreate(&graph, 0) != CUDA_SUCCESS) return {};
  note_own_graph();
  const Owned<CUgraph> description(context_, graph, driver().cuGraphDestroy);
  CUDA_KERNEL_NODE_PARAMS kernel{};
  kernel.func = launch.function;
  kernel.gridDimX = launch.blocks;
  kernel.blockDimX = launch.threads;
  kernel.gridDimY = kernel.gridDimZ = kernel.blockDimY = kernel.blockDimZ = 1;
  kernel.extra = extra;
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
