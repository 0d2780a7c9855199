#include "engine/memory/residency.h"

#include <algorithm>

namespace rondo::engine {

Ends ends_of(const Block& block) {
  if (!block.type) return {block.address, block.address + block.bytes - 1};
  const Bounds bounds = block.type->flat().bounds(block.count);
  return {block.address + static_cast<uint64_t>(bounds.begin),
          block.address + static_cast<uint64_t>(bounds.end) - 1};
}

// It only asks questions, and an error here may end the job, so the driver gets a second chance.
Residency Residency::of(const Call& call) {
  const auto look = [&] {
    Residency found(call.on_host ? Presence::kHost : Presence::kEmpty);
    found.look_at(call.inputs);
    found.look_at(call.outputs);
    if (!found.context_ && found.presence() == Presence::kDevice)
      found.context_ = cuda::Context::of(found.allocations_.front());
    return found;
  };
  try {
    return look();
  } catch (const Error&) {
    return look();
  }
}

Presence Residency::presence() const {
  if (on_device_[kSendSide] || on_device_[kReceiveSide]) return Presence::kDevice;
  return uniform() ? Presence::kEmpty : Presence::kHost;
}

const cuda::Allocation* Residency::allocation_of(const Block& block) const {
  const Ends ends = ends_of(block);
  for (const cuda::Allocation& allocation : allocations_) {
    if (allocation.contains(ends.first) && allocation.contains(ends.last)) return &allocation;
  }
  return nullptr;
}

bool Residency::has_managed_memory() const {
  return std::any_of(allocations_.begin(), allocations_.end(),
                     [](const cuda::Allocation& allocation) { return allocation.managed; });
}

void Residency::look_at(const std::vector<Block>& blocks) {
  const cuda::Allocation* last = nullptr;
  Side last_side = kSendSide;
  for (const Block& block : blocks) {
    if (block.bytes == 0) continue;
    if (last != nullptr && block.side == last_side && is_plain_part(block, *last)) continue;
    last = look_at(block);
    last_side = block.side;
  }
}

// Returns the allocation that holds all of it, if there is one, as find() does.
const cuda::Allocation* Residency::look_at(const Block& block) {
  const Ends ends = ends_of(block);
  const cuda::Allocation* first = find(ends.first);
  if (first != nullptr && first->contains(ends.last)) {
    look_at_run(block.side, ends.first, 1);
    return first;
  }
  if (first == nullptr && block.address != 0 && (!block.type || !find(ends.last))) {
    stray_[block.side] = true;
  } else {
    // A type of absolute addresses may gather pieces from anywhere.
    for_each_run(
        block, [&](uint64_t address, uint64_t bytes) { look_at_run(block.side, address, bytes); });
  }
  return nullptr;
}

void Residency::look_at_run(Side side, uint64_t address, uint64_t bytes) {
  for (uint64_t at = address; at - address < bytes;) {
    const cuda::Allocation* allocation = find(at);
    if (allocation == nullptr && at == address) {
      stray_[side] = true;
      return;
    }
    if (allocation == nullptr) {
      throw Error(ErrorKind::kBuffer, "a device buffer ends after " + std::to_string(at - address) +
                                          " of " + std::to_string(bytes) + " bytes");
    }
    on_device_[side] = true;
    if (!allocation->managed) {
      if (!context_) {
        context_ = cuda::Context::of(*allocation);
        ordinal_ = allocation->ordinal;
      }
      stray_[side] |= allocation->context != nullptr ? allocation->context != context_->handle()
                                                     : allocation->ordinal != ordinal_;
    }
    if (!allocation->contains(at)) return;  // the driver does not know where it ends
    at = allocation->base + allocation->size;
  }
}

// Null for host memory. The result is valid until the next call.
const cuda::Allocation* Residency::find(uint64_t address) {
  for (const cuda::Allocation& allocation : allocations_) {
    if (allocation.contains(address)) return &allocation;
  }
  const cuda::Allocation allocation = cuda::locate(address);
  allocations_.reserve(kSides);
  return allocation.on_device ? &allocations_.emplace_back(allocation) : nullptr;
}

}  // namespace rondo::engine
