#include "cuda/mappings.h"

#include <unordered_map>

#include "base/counters.h"
#include "base/random.h"

namespace rondo::cuda {
namespace {

CUresult close_mapping(CUdeviceptr address) {
  counters.mappings_closed.add();
  return driver().cuIpcCloseMemHandle(address);
}

}  // namespace

bool export_region(const Allocation& allocation, Region& region) {
  // By buffer id, so that a new allocation at an old address gets a new handle. Nothing says when
  // a buffer is freed, so the table starts afresh when it is full.
  constexpr size_t kMostHandles = 4096;
  static auto& handles = *new std::unordered_map<uint64_t, CUipcMemHandle>;
  static const uint64_t this_process = random_token();

  if (!allocation.exportable) return false;
  auto found = handles.find(allocation.id);
  if (found == handles.end()) {
    const Scope scope(allocation.context);
    CUipcMemHandle handle{};
    if (driver().cuIpcGetMemHandle(&handle, allocation.base) != CUDA_SUCCESS) return false;
    if (handles.size() == kMostHandles) handles.clear();
    found = handles.emplace(allocation.id, handle).first;
  }
  region = {this_process, allocation.id, allocation.base, allocation.size, found->second};
  return true;
}

const Mapping& Mappings::open(const Region& region) {
  auto found = entries_.find({region.owner, region.base});
  if (found == entries_.end() || found->second.id != region.id) {
    drop_overlapping(region);
    CUdeviceptr address = 0;
    const auto try_open = [&] {
      return driver().cuIpcOpenMemHandle(&address, region.handle,
                                         CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS);
    };
    CUresult result = try_open();
    if (result != CUDA_SUCCESS) {
      // Only one context on a GPU may have a handle open, and old mappings take up address space.
      Context::close_idle_mappings_everywhere();
      result = try_open();
    }
    if (result != CUDA_SUCCESS) {
      throw Declined(Fallback::k_ipc, describe("cuIpcOpenMemHandle", result));
    }
    counters.mappings_opened.add();
    Entry entry{region.id, region.size, 0,
                std::make_shared<Owned<CUdeviceptr>>(context_, address, close_mapping)};
    found = entries_.emplace(std::pair(region.owner, region.base), std::move(entry)).first;
    bytes_ += region.size;
  }
  found->second.last_use = ++clock_;
  return found->second.mapping;
}

// Whatever the owner had at these addresses has been freed.
void Mappings::drop_overlapping(const Region& region) {
  auto entry = entries_.lower_bound({region.owner, region.base + region.size});
  while (entry != entries_.begin()) {
    --entry;
    const auto& [owner, base] = entry->first;
    if (owner != region.owner || base + entry->second.size <= region.base) return;
    entry = drop(entry);
  }
}

void Mappings::close_idle() {
  for (auto entry = entries_.begin(); entry != entries_.end();) {
    entry = entry->second.mapping.use_count() == 1 ? drop(entry) : std::next(entry);
  }
}

void Mappings::evict() {
  while (over_limit()) {
    auto oldest = entries_.end();
    for (auto entry = entries_.begin(); entry != entries_.end(); ++entry) {
      if (entry->second.mapping.use_count() > 1) continue;
      if (oldest == entries_.end() || entry->second.last_use < oldest->second.last_use) {
        oldest = entry;
      }
    }
    if (oldest == entries_.end()) return;
    drop(oldest);
  }
}

Mappings::Entries::iterator Mappings::drop(Entries::iterator entry) {
  bytes_ -= entry->second.size;
  return entries_.erase(entry);
}

}  // namespace rondo::cuda
