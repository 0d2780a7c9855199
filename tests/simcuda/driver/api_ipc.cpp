// Legacy IPC: memory from cuMemAlloc, mapped into another process.
#include <unistd.h>

#include <cstring>

#include "driver.h"
#include "sharing.h"

using simcuda::Context;
using simcuda::Driver;
using simcuda::entry;
using simcuda::Kind;
using simcuda::out;
using simcuda::Region;
using simcuda::require;
using simcuda::unsafe_entry;

namespace {

// The contents of a handle. It has no padding, so handles of one allocation compare equal.
struct Export {
  uint64_t host_id;
  simcuda::FileName file;
  uint64_t buffer_id;
  uint64_t bytes;
  uint64_t gpu;
  simcuda::Place place;
};
static_assert(sizeof(Export) <= sizeof(CUipcMemHandle));
static_assert(std::has_unique_object_representations_v<Export>);

Export contents_of(const CUipcMemHandle& handle) {
  Export exported{};
  std::memcpy(static_cast<void*>(&exported), handle.reserved, sizeof exported);
  return exported;
}

// Whether the device still has a freed allocation open that overlaps this one, in a block that has
// lived on.
bool collides_with_import(const Driver& driver, const Export& wanted, CUdevice device) {
  if (wanted.place.block == 0) return false;
  for (const auto& [address, region] : driver.memory.regions()) {
    if (region->kind != Kind::kImported || region->device != device) continue;
    const Export held = contents_of(region->handle);
    const bool overlaps = held.file.process == wanted.file.process &&
                          held.place.block == wanted.place.block &&
                          held.place.offset < wanted.place.offset + wanted.bytes &&
                          wanted.place.offset < held.place.offset + held.bytes;
    if (overlaps && !(held.place == wanted.place && held.bytes == wanted.bytes)) return true;
  }
  return false;
}

Region* find_import(const Driver& driver, const CUipcMemHandle& handle, CUdevice device) {
  for (const auto& [address, region] : driver.memory.regions()) {
    if (region->kind == Kind::kImported && region->device == device &&
        std::memcmp(region->handle.reserved, handle.reserved, sizeof handle.reserved) == 0) {
      return region.get();
    }
  }
  return nullptr;
}

simcuda::Mapping map_export(const Driver& driver, const Export& exported, CUdevice device) {
  require(exported.host_id == driver.settings.host_id && exported.gpu < simcuda::kMaxGpus,
          CUDA_ERROR_INVALID_HANDLE);
  require(exported.file.process != getpid(), CUDA_ERROR_INVALID_CONTEXT);
  const auto gpu = static_cast<size_t>(driver.gpu_of(device));
  if (gpu != exported.gpu) {
    require(driver.settings.peers[gpu][exported.gpu], CUDA_ERROR_PEER_ACCESS_UNSUPPORTED);
    // A broken link reads nothing of the peer's, and its writes never arrive.
    if (driver.settings.broken_peers[gpu][exported.gpu]) {
      return simcuda::map_private(exported.bytes);
    }
  }
  return import_file(exported.file, exported.bytes);
}

uint64_t open_handle(Driver& driver, const std::shared_ptr<Context>& context,
                     const CUipcMemHandle& handle) {
  if (Region* known = find_import(driver, handle, context->device)) {
    // Only one context of a device may have it open.
    require(known->context == context, CUDA_ERROR_ALREADY_MAPPED);
    ++known->open_count;
    return known->address;
  }
  const Export exported = contents_of(handle);
  require(!collides_with_import(driver, exported, context->device), CUDA_ERROR_ALREADY_MAPPED);
  auto region = std::make_shared<Region>();
  region->kind = Kind::kImported;
  region->mapping = map_export(driver, exported, context->device);
  region->alias = region->mapping.get();
  region->bytes = exported.bytes;
  region->context = context;
  region->device = context->device;
  region->handle = handle;
  region->open_count = 1;
  return driver.memory.add(std::move(region));
}

}  // namespace

// As on hardware, a pointer into an allocation gives the handle of its start.
CUresult cuIpcGetMemHandle(CUipcMemHandle* handle, CUdeviceptr address) {
  return entry(__func__, [&](Driver& driver) {
    driver.healthy_context();
    const auto region = driver.memory.containing(address);
    require(region && region->kind == Kind::kDevice);
    const Export exported{driver.settings.host_id,
                          name_of(region->file),
                          region->buffer_id,
                          region->bytes,
                          static_cast<uint64_t>(driver.gpu_of(region->device)),
                          region->place};
    out(handle) = {};
    std::memcpy(handle->reserved, &exported, sizeof exported);
  });
}

CUresult cuIpcOpenMemHandle(CUdeviceptr* address, CUipcMemHandle handle, unsigned flags) {
  return unsafe_entry(__func__, [&](Driver& driver) {
    require(address != nullptr && flags == CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS);
    *address = open_handle(driver, driver.healthy_context(), handle);
  });
}

CUresult cuIpcCloseMemHandle(CUdeviceptr address) {
  return unsafe_entry(__func__, [&](Driver& driver) {
    const auto context = driver.healthy_context();
    driver.synchronize(*context);
    const auto region = driver.memory.starting_at(address);
    if (!region || region->kind != Kind::kImported || region->context != context) {
      throw simcuda::Error{CUDA_ERROR_INVALID_VALUE, "not an open mapping of this context"};
    }
    if (--region->open_count == 0) driver.memory.remove(*region);
  });
}
