// CUDA IPC: describing an allocation to peers, and the cache of peers' allocations mapped here.
#pragma once

#include <map>
#include <memory>

#include "cuda/context.h"

namespace rondo::cuda {

struct Region {
  uint64_t owner;  // a random number that names the process
  uint64_t id;
  uint64_t base;
  uint64_t size;
  CUipcMemHandle handle;
};

// False if the driver will not export the allocation.
bool export_region(const Allocation& allocation, Region& region);

// A mapping stays open while a call or request holds it, or while the cache does.
using Mapping = std::shared_ptr<const Owned<CUdeviceptr>>;

class Mappings {
 public:
  explicit Mappings(const Context& context) : context_(context) {}

  // Needs the context to be current. Throws Declined.
  const Mapping& open(const Region& region);
  // A mapping keeps memory alive after its owner has freed it, so the least recently used go once
  // the cache is over its limits.
  void trim() {
    if (over_limit()) evict();
  }
  void close_idle();

 private:
  static constexpr size_t kMostMappings = 1024;

  struct Entry {
    uint64_t id;
    uint64_t size;
    uint64_t last_use;
    Mapping mapping;
  };
  // By owner, then by address in the owner.
  using Entries = std::map<std::pair<uint64_t, uint64_t>, Entry>;

  bool over_limit() const {
    return bytes_ > context_.mapping_limit() || entries_.size() > kMostMappings;
  }
  void evict();
  void drop_overlapping(const Region& region);
  Entries::iterator drop(Entries::iterator entry);

  const Context& context_;
  Entries entries_;
  uint64_t bytes_ = 0;
  uint64_t clock_ = 0;
};

}  // namespace rondo::cuda
