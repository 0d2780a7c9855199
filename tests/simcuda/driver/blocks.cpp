#include "blocks.h"

namespace simcuda {

std::optional<uint64_t> Blocks::take(uint64_t context_id, size_t bytes) {
  // Hardware packs in steps of this size. One more step is left free after each allocation here,
  // so that a small overrun faults.
  constexpr size_t kStep = 512;
  const auto footprint = [](size_t size) { return (size + kStep - 1) / kStep * kStep + kStep; };
  for (auto& [address, block] : blocks_) {
    if (block.context_id != context_id) continue;
    size_t offset = 0;
    for (const auto& [start, length] : block.taken) {
      if (offset + footprint(bytes) <= start) break;
      offset = start + footprint(length);
    }
    if (offset + bytes > kBlockBytes) continue;
    block.taken.emplace(offset, bytes);
    return address + offset;
  }
  return std::nullopt;
}

Place Blocks::place_of(uint64_t address) const {
  return {blocks_.at(start_of(address)).id, static_cast<uint32_t>(address % kBlockBytes)};
}

bool Blocks::give_back(uint64_t address) {
  auto& taken = blocks_.at(start_of(address)).taken;
  taken.erase(address % kBlockBytes);
  return taken.empty() && blocks_.erase(start_of(address)) == 1;
}

}  // namespace simcuda
