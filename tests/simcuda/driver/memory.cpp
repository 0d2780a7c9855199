#include "memory.h"

#include <algorithm>
#include <cstring>

#include "error.h"
#include "sharing.h"

namespace simcuda {
namespace {

constexpr size_t kGiB = size_t{1} << 30;
constexpr size_t kAllocationAlignment = 256;
constexpr size_t kGapBytes = 256;  // So that a small overrun lands in no other allocation.

// Sanitizers and address-space limits may leave less room than is asked for first.
Mapping reserve_arena() {
  for (size_t bytes = 512 * kGiB;; bytes /= 2) {
    try {
      return map_inaccessible(bytes);
    } catch (const Error&) {
      if (bytes <= kGiB) throw;
    }
  }
}

uint64_t round_up(uint64_t value, size_t step) { return (value + step - 1) / step * step; }

}  // namespace

void scribble(std::byte* start, size_t bytes) {
  constexpr size_t kScribbledBytes = 16384;
  std::memset(start, 0xCD, std::min(bytes, kScribbledBytes));
}

Memory::Memory(size_t bytes_per_gpu) : bytes_per_gpu_(bytes_per_gpu), arena_(reserve_arena()) {}

uint64_t Memory::take_addresses(size_t bytes, size_t alignment) {
  const size_t arena_bytes = arena_.get_deleter().bytes;
  require(bytes <= arena_bytes && alignment <= arena_bytes, CUDA_ERROR_OUT_OF_MEMORY);
  uint64_t address = round_up(address_of(arena_.get()) + kGapBytes, alignment);
  for (const auto& [start, length] : taken_) {
    if (address + bytes + kGapBytes <= start) break;
    address = round_up(start + length + kGapBytes, alignment);
  }
  require(is_device_address(address + bytes), CUDA_ERROR_OUT_OF_MEMORY);
  taken_.emplace(address, bytes);
  return address;
}

bool Memory::is_device_address(uint64_t address) const {
  return address - address_of(arena_.get()) < arena_.get_deleter().bytes;
}

Charge Memory::charge(CUdevice device, size_t bytes) {
  require(bytes <= free_bytes(device), CUDA_ERROR_OUT_OF_MEMORY);
  std::atomic<size_t>& used = used_.at(static_cast<size_t>(device));
  used += bytes;
  return {&used, Refund{bytes}};
}

size_t Memory::free_bytes(CUdevice device) {
  refund_unmapped();
  return bytes_per_gpu_ - used_.at(static_cast<size_t>(device));
}

void Memory::refund_unmapped() {
  const auto unmapped = [](const Lingering& freed) { return !is_imported(freed.file); };
  lingering_.erase(std::remove_if(lingering_.begin(), lingering_.end(), unmapped),
                   lingering_.end());
}

void Memory::assign_address(Region& region) {
  const bool in_blocks = region.kind == Kind::kDevice;
  if (!in_blocks || region.bytes >= kBlockBytes) {
    region.address = take_addresses(region.bytes, in_blocks ? kBlockBytes : kAllocationAlignment);
    return;
  }
  std::optional<uint64_t> address = blocks_.take(region.context->id, region.bytes);
  if (!address) {
    blocks_.add(take_addresses(kBlockBytes, kBlockBytes), region.context->id);
    address = blocks_.take(region.context->id, region.bytes);
  }
  region.address = address.value();
  region.place = blocks_.place_of(region.address);
}

uint64_t Memory::add(std::shared_ptr<Region> region) {
  if (region->address == 0) assign_address(*region);
  region->buffer_id = ++last_buffer_id_;
  const uint64_t address = region->address;
  regions_.emplace(address, std::move(region));
  return address;
}

void Memory::remove(Region& region) {
  if (region.released.exchange(true)) return;
  if (region.kind == Kind::kDevice) {
    withdraw(region.file);
    lingering_.push_back({std::move(region.file), std::move(region.charge)});
    refund_unmapped();
  }
  const uint64_t address = region.address;
  if (region.place.block != 0) {
    if (blocks_.give_back(address)) return_addresses(Blocks::start_of(address));
  } else if (region.kind != Kind::kVirtual) {
    return_addresses(address);
  }
  regions_.erase(address);
}

void Memory::remove_all_of(const Context& context) {
  for (auto next = regions_.begin(); next != regions_.end();) {
    Region& region = *(next++)->second;
    if (region.context.get() == &context) remove(region);
  }
}

std::shared_ptr<Region> Memory::containing(uint64_t address) const {
  const auto after = regions_.upper_bound(address);
  if (after == regions_.begin()) return nullptr;
  const std::shared_ptr<Region>& region = std::prev(after)->second;
  return address - region->address < region->bytes ? region : nullptr;
}

std::shared_ptr<Region> Memory::starting_at(uint64_t address) const {
  const auto found = regions_.find(address);
  return found == regions_.end() ? nullptr : found->second;
}

bool Memory::overlaps(uint64_t address, size_t bytes) const {
  const auto next = regions_.lower_bound(address);
  return containing(address) || (next != regions_.end() && next->first - address < bytes);
}

std::vector<std::shared_ptr<Region>> Memory::covering(uint64_t address, size_t bytes) const {
  std::vector<std::shared_ptr<Region>> parts;
  for (auto part = containing(address); part;) {
    parts.push_back(part);
    const uint64_t end = part->address + part->bytes;
    if (bytes <= end - address) return parts;
    part = part->kind == Kind::kVirtual ? starting_at(end) : nullptr;
  }
  return {};
}

}  // namespace simcuda
