// This rank's side of an agreement: it exports its buffers, or sets scratch aside for them, and
// writes its message.
#pragma once

#include <string>

#include "cuda/scratch_pool.h"
#include "engine/team.h"

namespace rondo::engine {

class Offer {
 public:
  Offer(const Call& call, const Residency& residency) : call_(call), residency_(residency) {}

  // Trouble does not throw: it goes into the message, since the peers must hear of it.
  void make(const Team& team, bool remembers_device, ErrorKind error);
  // From the next make() on, peers are offered only scratch.
  void withhold_buffers() { withholds_ = true; }
  // Keeps the allocation behind one of the message's regions from being exported again.
  void shun(size_t region) const;
  void release() { scratch_.release(); }

  Span<const std::byte> message() const { return {bytes_.data(), bytes_.size()}; }
  bool has_scratch() const { return static_cast<bool>(scratch_); }
  // What lies behind the obstacle in the header.
  const std::string& trouble() const { return trouble_; }

 private:
  void describe_buffers(const Team& team);
  bool describe(const std::vector<Block>& blocks, bool has_peers);
  uint32_t describe_layout(const Block& block);
  bool locate(const Block& block, const cuda::Allocation* allocation, Location& location);
  bool locate(const cuda::Allocation& allocation, cuda::Ledger::Line line, uint64_t address,
              Location& location);
  void take_scratch();
  void serialise();

  const Call& call_;
  const Residency& residency_;
  Header header_;
  std::vector<plan::BlockShape> shapes_;
  std::vector<Location> locations_;
  std::vector<cuda::Region> regions_;
  std::vector<SharedLayout> layouts_;
  std::vector<std::byte> bytes_;
  cuda::ScratchPool::Lease scratch_;
  std::string trouble_;
  bool withholds_ = false;
};

// Kernels see a reduction's block as an array of elements, padding included.
inline uint64_t kernel_bytes(const Call& call, const Block& block) {
  if (block.bytes == 0 || !call.traits().reduces()) return block.bytes;
  return block.count * extent_of(call.signature.reduction.element);
}

inline Datatype* kernel_type(const Call& call, const Block& block) {
  return call.traits().reduces() ? nullptr : block.type.get();
}

// What the addresses of the block's layout are relative to.
inline uint64_t origin_of(const Block& block) {
  return block.address + (block.type ? static_cast<uint64_t>(block.type->flat().origin()) : 0);
}

}  // namespace rondo::engine
