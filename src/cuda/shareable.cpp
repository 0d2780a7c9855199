#include "cuda/shareable.h"

#include <map>
#include <numeric>

namespace rondo::cuda {
namespace {

constexpr auto kAsFile = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
// The sizes of chunks follow these in a letter.
constexpr size_t kNameWords = 2;

void* as_handle(const net::File& file) {
  return reinterpret_cast<void*>(static_cast<intptr_t>(file.descriptor()));
}

CUmemAccessDesc access_from(const Context& context) {
  return {{CU_MEM_LOCATION_TYPE_DEVICE, context.device()}, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
}

void enclose_chunks(const Region& region, net::Letter& letter) {
  if (chunks_between(region.base, region.base + region.size - 1, &letter.words).id != region.id)
    throw NeedsFallback(Fallback::k_ipc, "virtual memory was remapped during a call");
  uint64_t address = region.base;
  for (size_t i = kNameWords; i < letter.words.size(); address += letter.words[i++]) {
    CUmemGenericAllocationHandle chunk = 0;
    RONDO_CUDA_OR_FALL_BACK(ipc, cuMemRetainAllocationHandle, &chunk,
                            reinterpret_cast<void*>(address));
    int file = -1;
    const CUresult result = driver().cuMemExportToShareableHandle(&file, chunk, kAsFile, 0);
    driver().cuMemRelease(chunk);
    require(result, "cuMemExportToShareableHandle", Fallback::k_ipc);
    letter.files.emplace_back(file);
  }
}

net::File file_of_pool_at(uint64_t address) {
  CUmemoryPool pool = nullptr;
  CUpointer_attribute name = CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE;
  void* value = static_cast<void*>(&pool);
  RONDO_CUDA_OR_FALL_BACK(ipc, cuPointerGetAttributes, 1, &name, &value, address);
  int file = -1;
  RONDO_CUDA_OR_FALL_BACK(ipc, cuMemPoolExportToShareableHandle, &file, pool, kAsFile, 0);
  return net::File(file);
}

void enclose_pool(const Region& region, net::Letter& letter) {
  letter.files.push_back(file_of_pool_at(region.base));
}

// Such a mapping belongs to no context, and outlives a reset.
Import import_chunks(const net::Letter& letter, const Region& region, const Context& context) {
  const auto sizes = letter.words.begin() + kNameWords;
  if (letter.files.size() != letter.words.size() - kNameWords ||
      std::accumulate(sizes, letter.words.end(), uint64_t{0}) != region.size) {
    throw NeedsFallback(Fallback::k_ipc, "not all chunks have arrived");
  }
  CUdeviceptr address = 0;
  RONDO_CUDA_OR_FALL_BACK(ipc, cuMemAddressReserve, &address, region.size, 0, 0, 0);
  const auto close = [address, size = region.size](uint64_t mapped_bytes) {
    if (mapped_bytes != 0) driver().cuMemUnmap(address, mapped_bytes);
    driver().cuMemAddressFree(address, size);
  };
  uint64_t mapped_bytes = 0;
  try {
    for (size_t i = 0; i < letter.files.size(); ++i) {
      CUmemGenericAllocationHandle chunk = 0;
      RONDO_CUDA_OR_FALL_BACK(ipc, cuMemImportFromShareableHandle, &chunk,
                              as_handle(letter.files[i]), kAsFile);
      const uint64_t bytes = letter.words[kNameWords + i];
      const CUresult result = driver().cuMemMap(address + mapped_bytes, bytes, 0, chunk, 0);
      driver().cuMemRelease(chunk);
      require(result, "cuMemMap", Fallback::k_ipc);
      mapped_bytes += bytes;
    }
    const CUmemAccessDesc access = access_from(context);
    RONDO_CUDA_OR_FALL_BACK(ipc, cuMemSetAccess, address, region.size, &access, 1);
  } catch (const NeedsFallback&) {
    close(mapped_bytes);
    throw;
  }
  return {address, [close, mapped_bytes](bool /*is_freed*/) { close(mapped_bytes); }};
}

// A pool that is imported again gives the same handle, and must be destroyed as often. The driver
// refuses that while an allocation from it is imported, so it is left to the last.
struct PoolImports {
  unsigned open = 0;
  unsigned in_all = 0;
};
// Never destroyed: MPI_Finalize may run from an exit handler.
auto& pool_imports = *new std::map<CUmemoryPool, PoolImports>;

void leave_pool(CUmemoryPool pool) {
  PoolImports& imports = pool_imports[pool];
  if (--imports.open != 0) return;
  for (; imports.in_all > 0; --imports.in_all) {
    if (driver().cuMemPoolDestroy(pool) != CUDA_SUCCESS) return;
  }
  pool_imports.erase(pool);
}

Import import_from_pool(const net::Letter& letter, const Region& region, Context& context) {
  if (letter.files.size() != 1) throw NeedsFallback(Fallback::k_ipc, "the pool has not arrived");
  CUmemoryPool pool = nullptr;
  RONDO_CUDA_OR_FALL_BACK(ipc, cuMemPoolImportFromShareableHandle, &pool,
                          as_handle(letter.files[0]), kAsFile, 0);
  ++pool_imports[pool].open;
  ++pool_imports[pool].in_all;
  CUdeviceptr address = 0;
  try {
    const CUmemAccessDesc access = access_from(context);
    RONDO_CUDA_OR_FALL_BACK(ipc, cuMemPoolSetAccess, pool, &access, 1);
    CUipcMemHandle description = region.handle;
    RONDO_CUDA_OR_FALL_BACK(ipc, cuMemPoolImportPointer, &address, pool,
                            reinterpret_cast<CUmemPoolPtrExportData*>(&description));
  } catch (const NeedsFallback&) {
    leave_pool(pool);
    throw;
  }
  const uint64_t id = id_at(address);
  const auto close = [pool, address, id, &context](bool is_freed) {
    // Both outlive a reset, and any context will then do.
    std::optional<Scope> scope;
    if (context.alive()) scope.emplace(context);
    // The program may be using it until its owner frees it, or it resets the device, after which no
    // word of that would come. A successor may take its address.
    if ((is_freed || !scope) && id_at(address) == id) driver().cuMemFree(address);
    leave_pool(pool);
  };
  return {address, close, id};
}

}  // namespace

std::optional<CUipcMemHandle> export_from_pool(uint64_t address) {
  static_assert(sizeof(CUmemPoolPtrExportData) == sizeof(CUipcMemHandle));
  try {
    // The driver exports an allocation only after its pool.
    const net::File pool = file_of_pool_at(address);
    CUipcMemHandle handle{};
    RONDO_CUDA_OR_FALL_BACK(ipc, cuMemPoolExportPointer,
                            reinterpret_cast<CUmemPoolPtrExportData*>(&handle), address);
    return handle;
  } catch (const NeedsFallback&) {
    return std::nullopt;
  }
}

net::Letter letter_for(const Region& region, Context& context) {
  const Scope scope(context);
  net::Letter letter{{region.owner, region.id}, {}};
  (region.is(Sharing::kPool) ? enclose_pool : enclose_chunks)(region, letter);
  return letter;
}

bool is_for(const net::Letter& letter, const Region& region) {
  return letter.words.size() >= kNameWords && letter.words[0] == region.owner &&
         letter.words[1] == region.id;
}

Import import_from(const net::Letter& letter, const Region& region, Context& context) {
  const Scope scope(context);
  return region.is(Sharing::kPool) ? import_from_pool(letter, region, context)
                                   : import_chunks(letter, region, context);
}

}  // namespace rondo::cuda
