// Exporting and importing the memory that is shared through file descriptors: chunks of virtual
// memory, as in PyTorch's expandable segments, and allocations from an exportable pool.
#pragma once

#include <functional>

#include "cuda/context.h"
#include "net/mailbox.h"

namespace rondo::cuda {

// What stands for a pool's allocation in its region; nothing if the driver refuses.
std::optional<CUipcMemHandle> export_from_pool(uint64_t address);

// What an importer needs besides the region itself. It begins with the region's owner and id.
// Throws NeedsFallback.
net::Letter letter_for(const Region& region, Context& context);
bool is_for(const net::Letter& letter, const Region& region);

struct Import {
  CUdeviceptr address = 0;
  // It is told whether the owner is known to have freed the allocation.
  std::function<void(bool is_freed)> close;
  // Of an allocation from a pool, its id here. The program may import the same one itself, and then
  // shares this import: whichever frees it ends both.
  uint64_t id_in_pool = 0;

  bool is_intact() const { return id_in_pool == 0 || id_at(address) == id_in_pool; }
};

// Throws NeedsFallback.
Import import_from(const net::Letter& letter, const Region& region, Context& context);

}  // namespace rondo::cuda
