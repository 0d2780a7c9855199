// The 2 MiB blocks that a context's small allocations share.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>

namespace simcuda {

constexpr size_t kBlockBytes = size_t{2} << 20;

// Where a small allocation lies. Blocks count from 1, and no number comes back.
struct Place {
  uint32_t block = 0;
  uint32_t offset = 0;
};

inline bool operator==(Place a, Place b) { return a.block == b.block && a.offset == b.offset; }

class Blocks {
 public:
  void add(uint64_t address, uint64_t context_id) { blocks_[address] = {++last_id_, context_id}; }

  // Takes the lowest address that fits, if any block of the context has room.
  std::optional<uint64_t> take(uint64_t context_id, size_t bytes);

  Place place_of(uint64_t address) const;

  // True if that was the last allocation in its block, which is then gone.
  bool give_back(uint64_t address);

  static uint64_t start_of(uint64_t address) { return address - address % kBlockBytes; }

 private:
  struct Block {
    uint32_t id = 0;
    uint64_t context_id = 0;
    std::map<size_t, size_t> taken = {};  // Bytes by offset.
  };

  std::map<uint64_t, Block> blocks_;
  uint32_t last_id_ = 0;
};

}  // namespace simcuda
