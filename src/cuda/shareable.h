// Exporting and importing the memory that is shared through file descriptors: chunks of virtual
// memory, as in PyTorch's expandable segments, and allocations from an exportable pool.
#pragma once

#include <functional>

#include "cuda/context.h"
#include "net/mailbox.h"

namespace rondo::cuda {

// What an importer needs besides the region itself. It begins with the region's owner and id. Throws
// NeedsFallback.
net::Letter letter_for(const Region& region, Context& context);
bool is_for(const net::Letter& letter, const Region& region);

struct Import {
  CUdeviceptr address = 0;
  std::function<void()> close;
};

// Throws NeedsFallback.
Import import_from(const net::Letter& letter, const Region& region, Context& context);

}  // namespace rondo::cuda
