// The map of all memory that the driver knows. A device address lies in one inaccessible arena;
// the bytes live elsewhere, at an alias that only copies and kernels are given.
#pragma once

#include <array>
#include <atomic>
#include <bitset>
#include <map>
#include <memory>
#include <vector>

#include "blocks.h"
#include "context.h"
#include "os.h"
#include "settings.h"

namespace simcuda {

// Bytes counted against a GPU's memory until destroyed, on any thread.
struct Refund {
  size_t bytes;
  void operator()(std::atomic<size_t>* used) const { *used -= bytes; }
};
using Charge = std::unique_ptr<std::atomic<size_t>, Refund>;

// From cuMemCreate.
struct Chunk {
  CUdevice device;
  int gpu;
  size_t bytes;
  Charge charge;
  File file;
  bool exportable = false;
};

// From cuMemPoolCreate, or imported. Only exportable pools are simulated.
struct Pool {
  int gpu;
  File file;  // It stands for the pool between processes.
  bool imported = false;
  std::bitset<kMaxGpus> open_to = {};
  unsigned references = 1;
  bool exported = false;
};

// From cuMemAddressReserve. One alias for the whole range lets an access span chunks.
struct Reservation {
  uint64_t address;
  size_t bytes;
  Mapping alias;
};

enum class Kind : uint8_t { kDevice, kImported, kPool, kVirtual, kManaged, kPinned, kRegistered };

struct Region {
  Kind kind = Kind::kDevice;
  uint64_t address = 0;
  size_t bytes = 0;
  std::byte* alias = nullptr;
  uint64_t buffer_id = 0;
  CUdevice device = 0;
  std::shared_ptr<Context> context;  // Null for pool and virtual memory, which outlive contexts.
  std::bitset<kMaxGpus> open_to;     // Devices on which other contexts' kernels may use it.
  std::atomic<bool> released = false;

  Mapping mapping;
  Charge charge;
  File file;                                 // kDevice, and kPool if exportable
  CUmemoryPool pool = nullptr;               // kPool
  Place place;                               // kDevice, if it shares a block
  CUipcMemHandle handle{};                   // kImported
  unsigned open_count = 0;                   // kImported
  std::shared_ptr<Chunk> chunk;              // kVirtual
  std::shared_ptr<Reservation> reservation;  // kVirtual
};

inline bool in_host_memory(const Region& region) {
  return region.kind == Kind::kPinned || region.kind == Kind::kRegistered;
}

inline bool host_can_access(const Region& region) {
  return in_host_memory(region) || region.kind == Kind::kManaged;
}

// Keeps a new allocation from passing for zeroed, without touching all of a large one.
void scribble(std::byte* start, size_t bytes);

class Memory {
 public:
  explicit Memory(size_t bytes_per_gpu);

  // Device addresses: the lowest that fit, so a freed one soon comes back.
  uint64_t take_addresses(size_t bytes, size_t alignment);
  void return_addresses(uint64_t address) { taken_.erase(address); }
  bool is_device_address(uint64_t address) const;

  Charge charge(CUdevice device, size_t bytes);
  size_t free_bytes(CUdevice device);

  // Gives the region a buffer id and, if it has none, a device address.
  uint64_t add(std::shared_ptr<Region> region);
  void remove(Region& region);
  void remove_all_of(const Context& context);

  // Null if there is none.
  std::shared_ptr<Region> containing(uint64_t address) const;
  std::shared_ptr<Region> starting_at(uint64_t address) const;
  bool overlaps(uint64_t address, size_t bytes) const;

  // The regions that hold a range: one, or adjacent chunks of a reservation. Empty if they do not
  // hold all of it.
  std::vector<std::shared_ptr<Region>> covering(uint64_t address, size_t bytes) const;

  const std::map<uint64_t, std::shared_ptr<Region>>& regions() const { return regions_; }

 private:
  // Freed by its owner, and charged until the last importer lets go.
  struct Lingering {
    File file;
    Charge charge;
  };
  void refund_unmapped();
  void assign_address(Region& region);

  size_t bytes_per_gpu_;
  Mapping arena_;
  std::map<uint64_t, size_t> taken_;
  Blocks blocks_;
  std::map<uint64_t, std::shared_ptr<Region>> regions_;
  std::array<std::atomic<size_t>, kMaxGpus> used_{};
  std::vector<Lingering> lingering_;
  uint64_t last_buffer_id_ = 0;
};

}  // namespace simcuda
