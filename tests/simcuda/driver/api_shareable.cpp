// Memory that is shared through file descriptors: chunks of virtual memory, and pools.
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>

#include "driver.h"
#include "sharing.h"

using simcuda::Driver;
using simcuda::entry;
using simcuda::File;
using simcuda::Kind;
using simcuda::out;
using simcuda::Region;
using simcuda::require;

namespace {

// A descriptor carries the number of its GPU as the position in its file.
void hand_out(void* handle, const File& file, int gpu, CUmemAllocationHandleType type) {
  require(handle != nullptr && type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR);
  lseek(file.descriptor(), gpu, SEEK_SET);
  const int copy = dup(file.descriptor());
  require(copy >= 0, CUDA_ERROR_OPERATING_SYSTEM);
  *static_cast<int*>(handle) = copy;
}

struct Received {
  File file;
  int gpu;
  struct stat status;
};

Received receive(void* handle, CUmemAllocationHandleType type) {
  Received received{File(dup(static_cast<int>(simcuda::address_of(handle)))), 0, {}};
  require(type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR &&
          fstat(received.file.descriptor(), &received.status) == 0);
  received.gpu = static_cast<int>(lseek(received.file.descriptor(), 0, SEEK_CUR));
  return received;
}

simcuda::Pool& pool_of(Driver& driver, CUmemoryPool handle) {
  const auto found = driver.pools.find(handle);
  require(found != driver.pools.end());
  return found->second;
}

struct PoolAllocation {
  simcuda::FileName file;
  uint64_t bytes;
};

uint64_t add_to_pool(Driver& driver, CUmemoryPool pool, std::shared_ptr<Region> region) {
  region->kind = Kind::kPool;
  region->pool = pool;
  region->alias = region->mapping.get();
  region->device = driver.healthy_context()->device;
  region->open_to = pool_of(driver, pool).open_to;
  return driver.memory.add(std::move(region));
}

}  // namespace

CUresult cuMemRetainAllocationHandle(CUmemGenericAllocationHandle* handle, void* address) {
  return entry(__func__, [&](Driver& driver) {
    const auto region = driver.memory.containing(simcuda::address_of(address));
    require(region && region->chunk);
    out(handle) = simcuda::unique_id();
    driver.chunks[*handle] = region->chunk;
  });
}

CUresult cuMemExportToShareableHandle(void* shareable, CUmemGenericAllocationHandle handle,
                                      CUmemAllocationHandleType type, unsigned long long flags) {
  return entry(__func__, [&](Driver& driver) {
    const auto chunk = driver.chunks.find(handle);
    require(chunk != driver.chunks.end() && chunk->second->exportable && flags == 0);
    hand_out(shareable, chunk->second->file, chunk->second->gpu, type);
  });
}

CUresult cuMemImportFromShareableHandle(CUmemGenericAllocationHandle* handle, void* shareable,
                                        CUmemAllocationHandleType type) {
  return entry(__func__, [&](Driver& driver) {
    Received received = receive(shareable, type);
    out(handle) = simcuda::unique_id();
    driver.chunks[*handle] = std::make_shared<simcuda::Chunk>(simcuda::Chunk{
        driver.healthy_context()->device, received.gpu,
        static_cast<size_t>(received.status.st_size), nullptr, std::move(received.file)});
  });
}

CUresult cuMemPoolCreate(CUmemoryPool* pool, const CUmemPoolProps* properties) {
  return entry(__func__, [&](Driver& driver) {
    require(properties != nullptr &&
                properties->handleTypes == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR,
            CUDA_ERROR_NOT_SUPPORTED);
    simcuda::Pool made{driver.gpu_of(properties->location.id), File::anonymous(1)};
    made.open_to.set(static_cast<size_t>(properties->location.id));
    out(pool) = simcuda::pointer_to<CUmemoryPool>(simcuda::unique_id());
    driver.pools.emplace(*pool, std::move(made));
  });
}

// An imported pool must be empty.
CUresult cuMemPoolDestroy(CUmemoryPool pool) {
  return entry(__func__, [&](Driver& driver) {
    for (const auto& [address, region] : driver.memory.regions())
      require(region->pool != pool || !pool_of(driver, pool).imported);
    if (--pool_of(driver, pool).references == 0) driver.pools.erase(pool);
  });
}

CUresult cuMemPoolSetAccess(CUmemoryPool handle, const CUmemAccessDesc* grants, size_t count) {
  return entry(__func__, [&](Driver& driver) {
    simcuda::Pool& pool = pool_of(driver, handle);
    for (size_t i = 0; i < count; ++i) {
      const int gpu = driver.gpu_of(grants[i].location.id);
      require(gpu == pool.gpu || driver.settings.peers[gpu][pool.gpu], CUDA_ERROR_INVALID_DEVICE);
      pool.open_to.set(static_cast<size_t>(grants[i].location.id));
    }
  });
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr* address, size_t bytes, CUmemoryPool pool,
                                 CUstream stream) {
  return entry(__func__, [&](Driver& driver) {
    require(bytes > 0 && !pool_of(driver, pool).imported);
    auto region = std::make_shared<Region>();
    region->bytes = bytes;
    region->charge = driver.memory.charge(driver.stream(stream).context->device, bytes);
    region->file = File::anonymous(bytes);
    region->mapping = map_file(region->file, bytes);
    simcuda::scribble(region->mapping.get(), bytes);
    out(address) = add_to_pool(driver, pool, std::move(region));
  });
}

CUresult cuMemPoolExportToShareableHandle(void* shareable, CUmemoryPool handle,
                                          CUmemAllocationHandleType type,
                                          unsigned long long flags) {
  return entry(__func__, [&](Driver& driver) {
    simcuda::Pool& pool = pool_of(driver, handle);
    require(flags == 0 && !pool.imported);
    pool.exported = true;
    hand_out(shareable, pool.file, pool.gpu, type);
  });
}

// A pool that is imported again gives the same handle, and must be destroyed as often.
CUresult cuMemPoolImportFromShareableHandle(CUmemoryPool* pool, void* shareable,
                                            CUmemAllocationHandleType type,
                                            unsigned long long flags) {
  return entry(__func__, [&](Driver& driver) {
    require(flags == 0);
    Received received = receive(shareable, type);
    for (auto& [handle, known] : driver.pools) {
      if (name_of(known.file).inode != received.status.st_ino) continue;
      ++known.references;
      out(pool) = handle;
      return;
    }
    out(pool) = simcuda::pointer_to<CUmemoryPool>(simcuda::unique_id());
    driver.pools.emplace(*pool, simcuda::Pool{received.gpu, std::move(received.file), true});
  });
}

CUresult cuMemPoolExportPointer(CUmemPoolPtrExportData* description, CUdeviceptr address) {
  return entry(__func__, [&](Driver& driver) {
    const auto region = driver.memory.starting_at(address);
    require(region && region->pool != nullptr && region->file.descriptor() >= 0 &&
            pool_of(driver, region->pool).exported);
    const PoolAllocation exported{name_of(region->file), region->bytes};
    out(description) = {};
    std::memcpy(description->reserved, &exported, sizeof exported);
  });
}

CUresult cuMemPoolImportPointer(CUdeviceptr* address, CUmemoryPool pool,
                                CUmemPoolPtrExportData* description) {
  return entry(__func__, [&](Driver& driver) {
    require(description != nullptr && pool_of(driver, pool).imported);
    PoolAllocation exported{};
    std::memcpy(&exported, description->reserved, sizeof exported);
    auto region = std::make_shared<Region>();
    region->bytes = exported.bytes;
    region->mapping = import_file(exported.file, exported.bytes);
    out(address) = add_to_pool(driver, pool, std::move(region));
  });
}
