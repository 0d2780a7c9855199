// Virtual memory management: chunks of memory mapped into reserved address ranges.
#include <algorithm>

#include "driver.h"

using simcuda::Driver;
using simcuda::entry;
using simcuda::out;
using simcuda::Region;
using simcuda::require;
using simcuda::Reservation;

namespace {

constexpr size_t kGranularity = size_t{2} << 20;

bool is_granular(size_t bytes) { return bytes > 0 && bytes % kGranularity == 0; }

CUdevice device_at(const Driver& driver, const CUmemLocation& location) {
  require(location.type == CU_MEM_LOCATION_TYPE_DEVICE, CUDA_ERROR_NOT_SUPPORTED);
  driver.gpu_of(location.id);
  return location.id;
}

std::shared_ptr<Reservation> reservation_holding(const Driver& driver, uint64_t address,
                                                 size_t bytes) {
  const auto after = driver.reservations.upper_bound(address);
  require(after != driver.reservations.begin());
  const std::shared_ptr<Reservation>& reservation = std::prev(after)->second;
  require(bytes <= reservation->bytes &&
          address - reservation->address <= reservation->bytes - bytes);
  return reservation;
}

std::vector<std::shared_ptr<Region>> whole_mappings(const Driver& driver, uint64_t address,
                                                    size_t bytes) {
  auto parts = driver.memory.covering(address, bytes);
  require(!parts.empty() && parts.front()->kind == simcuda::Kind::kVirtual &&
          parts.front()->address == address &&
          parts.back()->address + parts.back()->bytes == address + bytes);
  return parts;
}

}  // namespace

CUresult cuMemGetAllocationGranularity(size_t* granularity, const CUmemAllocationProp* properties,
                                       CUmemAllocationGranularity_flags /*option*/) {
  return entry(__func__, [&](Driver&) {
    require(properties != nullptr);
    out(granularity) = kGranularity;
  });
}

CUresult cuMemAddressReserve(CUdeviceptr* address, size_t bytes, size_t alignment,
                             CUdeviceptr /*hint*/, unsigned long long flags) {
  return entry(__func__, [&](Driver& driver) {
    require(address != nullptr && is_granular(bytes) && flags == 0 &&
            (alignment & (alignment - 1)) == 0);
    simcuda::Mapping alias = simcuda::map_inaccessible(bytes);
    *address = driver.memory.take_addresses(bytes, std::max(alignment, kGranularity));
    driver.reservations[*address] =
        std::make_shared<Reservation>(Reservation{*address, bytes, std::move(alias)});
  });
}

CUresult cuMemAddressFree(CUdeviceptr address, size_t bytes) {
  return entry(__func__, [&](Driver& driver) {
    require(reservation_holding(driver, address, bytes)->bytes == bytes &&
            !driver.memory.overlaps(address, bytes));
    driver.reservations.erase(address);
    driver.memory.return_addresses(address);
  });
}

CUresult cuMemCreate(CUmemGenericAllocationHandle* handle, size_t bytes,
                     const CUmemAllocationProp* properties, unsigned long long flags) {
  return entry(__func__, [&](Driver& driver) {
    require(handle != nullptr && is_granular(bytes) && flags == 0 && properties != nullptr &&
            properties->type == CU_MEM_ALLOCATION_TYPE_PINNED);
    const CUdevice device = device_at(driver, properties->location);
    simcuda::Charge charge = driver.memory.charge(device, bytes);
    simcuda::File file = simcuda::File::anonymous(bytes);
    simcuda::scribble(map_file(file, bytes).get(), bytes);
    *handle = simcuda::unique_id();
    driver.chunks[*handle] = std::make_shared<simcuda::Chunk>(simcuda::Chunk{
        device, driver.gpu_of(device), bytes, std::move(charge), std::move(file),
        properties->requestedHandleTypes == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR});
  });
}

// The chunk lives on until it is also unmapped.
CUresult cuMemRelease(CUmemGenericAllocationHandle handle) {
  return entry(__func__, [&](Driver& driver) { require(driver.chunks.erase(handle) == 1); });
}

CUresult cuMemMap(CUdeviceptr address, size_t bytes, size_t offset,
                  CUmemGenericAllocationHandle handle, unsigned long long flags) {
  return entry(__func__, [&](Driver& driver) {
    const auto chunk = driver.chunks.find(handle);
    require(chunk != driver.chunks.end() && is_granular(address) && is_granular(bytes) &&
            bytes <= chunk->second->bytes && offset == 0 && flags == 0 &&
            !driver.memory.overlaps(address, bytes));
    auto region = std::make_shared<Region>();
    region->kind = simcuda::Kind::kVirtual;
    region->address = address;
    region->bytes = bytes;
    region->chunk = chunk->second;
    region->device = region->chunk->device;
    region->reservation = reservation_holding(driver, address, bytes);
    region->alias = region->reservation->alias.get() + (address - region->reservation->address);
    map_file_at(region->alias, region->chunk->file, bytes);
    driver.memory.add(std::move(region));
  });
}

CUresult cuMemUnmap(CUdeviceptr address, size_t bytes) {
  return entry(__func__, [&](Driver& driver) {
    for (const auto& part : whole_mappings(driver, address, bytes)) {
      simcuda::map_inaccessible_at(part->alias, part->bytes);
      driver.memory.remove(*part);
    }
  });
}

CUresult cuMemSetAccess(CUdeviceptr address, size_t bytes, const CUmemAccessDesc* grants,
                        size_t count) {
  return entry(__func__, [&](Driver& driver) {
    require(grants != nullptr && count > 0);
    for (const auto& part : whole_mappings(driver, address, bytes)) {
      for (size_t i = 0; i < count; ++i) {
        const CUdevice device = device_at(driver, grants[i].location);
        const int gpu = driver.gpu_of(device);
        require(gpu == part->chunk->gpu || driver.settings.peers[gpu][part->chunk->gpu],
                CUDA_ERROR_INVALID_DEVICE);
        part->open_to.set(static_cast<size_t>(device),
                          grants[i].flags != CU_MEM_ACCESS_FLAGS_PROT_NONE);
      }
    }
  });
}
