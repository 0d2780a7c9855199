// Allocation: device, stream-ordered, managed, pinned and registered memory.
#include <sys/mman.h>
#include <unistd.h>

#include "driver.h"

using simcuda::address_of;
using simcuda::Context;
using simcuda::Driver;
using simcuda::entry;
using simcuda::Kind;
using simcuda::out;
using simcuda::Region;
using simcuda::require;
using simcuda::unsafe_entry;

namespace {

uint64_t allocate(Driver& driver, const std::shared_ptr<Context>& context, Kind kind,
                  size_t bytes) {
  require(bytes > 0);
  auto region = std::make_shared<Region>();
  region->kind = kind;
  region->bytes = bytes;
  region->device = context->device;
  if (kind == Kind::kPool) {
    region->open_to.set(static_cast<size_t>(context->device));
  } else {
    region->context = context;
  }
  if (!host_can_access(*region)) region->charge = driver.memory.charge(context->device, bytes);
  if (kind == Kind::kDevice) {
    region->file = simcuda::File::anonymous(bytes);
    region->mapping = map_file(region->file, bytes);
  } else {
    region->mapping = simcuda::map_private(bytes);
  }
  region->alias = region->mapping.get();
  simcuda::scribble(region->alias, bytes);
  if (host_can_access(*region)) {
    region->address = address_of(region->alias);
    region->open_to.set();
  }
  return driver.memory.add(std::move(region));
}

void allocate_pinned(Driver& driver, void** pointer, size_t bytes) {
  const auto context = driver.healthy_context();
  out(pointer) = nullptr;
  if (bytes > 0) *pointer = simcuda::pointer_to(allocate(driver, context, Kind::kPinned, bytes));
}

std::shared_ptr<Region> freeable(const Driver& driver, CUdeviceptr address) {
  std::shared_ptr<Region> region = driver.memory.starting_at(address);
  if (region && (region->kind == Kind::kDevice || region->kind == Kind::kPool ||
                 region->kind == Kind::kManaged)) {
    return region;
  }
  throw simcuda::Error{CUDA_ERROR_INVALID_VALUE, "not the start of a live allocation"};
}

// Waits for the whole context first, as on hardware, where that is a source of deadlocks.
void release(Driver& driver, Region& region) {
  if (region.context) driver.synchronize(*region.context);
  driver.memory.remove(region);
}

bool is_mapped(uint64_t address, size_t bytes) {
  const size_t offset = address % static_cast<size_t>(getpagesize());
  return msync(simcuda::pointer_to(address - offset), offset + bytes, MS_ASYNC) == 0;
}

}  // namespace

CUresult cuMemGetInfo(size_t* free_bytes, size_t* total_bytes) {
  return entry(__func__, [&](Driver& driver) {
    const CUdevice device = driver.healthy_context()->device;
    if (free_bytes != nullptr) *free_bytes = driver.memory.free_bytes(device);
    if (total_bytes != nullptr) *total_bytes = driver.settings.memory_bytes;
  });
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
  return unsafe_entry(__func__, [&](Driver& driver) {
    require(address != nullptr);
    *address = allocate(driver, driver.healthy_context(), Kind::kDevice, bytes);
  });
}

CUresult cuMemAllocManaged(CUdeviceptr* address, size_t bytes, unsigned flags) {
  return unsafe_entry(__func__, [&](Driver& driver) {
    require(address != nullptr && (flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST));
    *address = allocate(driver, driver.healthy_context(), Kind::kManaged, bytes);
  });
}

CUresult cuMemFree(CUdeviceptr address) {
  return unsafe_entry(__func__, [&](Driver& driver) {
    driver.healthy_context();
    if (address != 0) release(driver, *freeable(driver, address));
  });
}

CUresult cuMemAllocAsync(CUdeviceptr* address, size_t bytes, CUstream stream) {
  return entry(__func__, [&](Driver& driver) {
    const auto context = driver.stream(stream).context;
    driver.captures.check_unsafe_call();
    out(address) = 0;
    if (bytes > 0) *address = allocate(driver, context, Kind::kPool, bytes);
  });
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
  return entry(__func__, [&](Driver& driver) {
    simcuda::Task task{driver.stream(stream)};
    if (address == 0) return;
    task.work = [&driver, region = freeable(driver, address)] {
      const std::lock_guard lock(driver.mutex);
      driver.memory.remove(*region);
    };
    driver.scheduler.submit(std::move(task));
  });
}

CUresult cuMemHostAlloc(void** pointer, size_t bytes, unsigned /*flags*/) {
  return unsafe_entry(__func__, [&](Driver& driver) { allocate_pinned(driver, pointer, bytes); });
}

CUresult cuMemAllocHost(void** pointer, size_t bytes) {
  return unsafe_entry(__func__, [&](Driver& driver) { allocate_pinned(driver, pointer, bytes); });
}

CUresult cuMemFreeHost(void* pointer) {
  return unsafe_entry(__func__, [&](Driver& driver) {
    driver.healthy_context();
    if (pointer == nullptr) return;
    const auto region = driver.memory.starting_at(address_of(pointer));
    if (!region || region->kind != Kind::kPinned) {
      throw simcuda::Error{CUDA_ERROR_INVALID_VALUE, "not the start of a live pinned allocation"};
    }
    release(driver, *region);
  });
}

CUresult cuMemHostRegister(void* pointer, size_t bytes, unsigned flags) {
  return unsafe_entry(__func__, [&](Driver& driver) {
    auto region = std::make_shared<Region>();
    region->context = driver.healthy_context();
    region->kind = Kind::kRegistered;
    region->address = address_of(pointer);
    region->bytes = bytes;
    region->alias = static_cast<std::byte*>(pointer);
    region->device = region->context->device;
    if ((flags & CU_MEMHOSTREGISTER_PORTABLE) != 0) region->open_to.set();
    require(bytes > 0 && is_mapped(region->address, bytes) &&
            !driver.memory.is_device_address(region->address));
    require(!driver.memory.overlaps(region->address, bytes),
            CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
    driver.memory.add(std::move(region));
  });
}

CUresult cuMemHostUnregister(void* pointer) {
  return unsafe_entry(__func__, [&](Driver& driver) {
    driver.healthy_context();
    const auto region = driver.memory.starting_at(address_of(pointer));
    require(region && region->kind == Kind::kRegistered, CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED);
    release(driver, *region);
  });
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr* address, void* pointer, unsigned flags) {
  return entry(__func__, [&](Driver& driver) {
    driver.healthy_context();
    const auto region = driver.memory.containing(address_of(pointer));
    require(flags == 0 && region && in_host_memory(*region));
    out(address) = address_of(pointer);
  });
}
