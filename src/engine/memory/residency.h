// Where this rank's buffers are.
#pragma once

#include "cuda/context.h"
#include "engine/call.h"

namespace rondo::engine {

enum class Presence : uint8_t { kEmpty, kHost, kDevice };

// The lowest and the highest address of a block's data.
struct Ends {
  uint64_t first;
  uint64_t last;
};
Ends ends_of(const Block& block);

// Whether a block is contiguous and inside the allocation. Those of a buffer nearly always share
// one, and what was found for the first then holds for the next.
inline bool is_plain_part(const Block& block, const cuda::Allocation& allocation) {
  return !block.type && allocation.contains(block.address) &&
         allocation.contains(block.address + block.bytes - 1);
}

class Residency {
 public:
  // Throws Error if a block runs past the end of its device memory.
  static Residency of(const Call& call);
  // For buffers that are not looked at.
  explicit Residency(Presence presence = Presence::kEmpty) {
    on_device_.fill(presence == Presence::kDevice);
    stray_.fill(presence == Presence::kHost);
  }

  // kDevice if any byte is there.
  Presence presence() const;
  // Whether all bytes are in device memory of context().
  bool uniform() const { return !stray_[kSendSide] && !stray_[kReceiveSide]; }
  bool uniform(Side side) const { return !stray_[side]; }
  bool touches_device(Side side) const { return on_device_[side]; }
  bool has_managed_memory() const;
  // That of the first device buffer, where managed ones come last, as they suit any. Null if there
  // is none, and none has been borrowed.
  cuda::Context* context() const { return context_.get(); }
  // Finds one in which kernels could work on a rank's host buffers.
  void borrow_context() {
    if (!context_) context_ = cuda::Context::any();
  }
  // The one allocation that holds all of a device block, or null.
  const cuda::Allocation* allocation_of(const Block& block) const;

 private:
  void look_at(const std::vector<Block>& blocks);
  const cuda::Allocation* look_at(const Block& block);
  void look_at_run(Side side, uint64_t address, uint64_t bytes);
  const cuda::Allocation* find(uint64_t address);

  std::shared_ptr<cuda::Context> context_;
  int ordinal_ = 0;  // of its GPU
  std::vector<cuda::Allocation> allocations_;
  std::array<bool, kSides> on_device_{};
  std::array<bool, kSides> stray_{};
};

// What the addresses of the block's layout are relative to.
inline uint64_t origin_of(const Block& block) {
  return block.address + (block.type ? static_cast<uint64_t>(block.type->flat().origin()) : 0);
}

// Calls visit(address, bytes) for each contiguous run of a block, in packed order.
template <class Visit>
void for_each_run(const Block& block, const Visit& visit) {
  if (!block.type) return visit(block.address, block.bytes);
  block.type->flat().for_each_run(block.count, [&](int64_t displacement, uint64_t bytes) {
    visit(block.address + static_cast<uint64_t>(displacement), bytes);
  });
}

}  // namespace rondo::engine
