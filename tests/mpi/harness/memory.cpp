#include "harness/memory.h"

#include <algorithm>
#include <cstring>
#include <new>

#include "harness/job.h"

namespace rondo::test {
namespace {

constexpr std::size_t kAlignment = 256;

std::vector<std::shared_ptr<Allocation>>& pool() {
  thread_local std::vector<std::shared_ptr<Allocation>> allocations;
  return allocations;
}

void finish_default_stream() { must(cudaStreamSynchronize(nullptr), "cudaStreamSynchronize"); }

}  // namespace

void copy_bytes(void* to, const void* from, std::size_t bytes) {
  must(cudaMemcpy(to, from, bytes, cudaMemcpyDefault), "cudaMemcpy");
  finish_default_stream();
}

Allocation::Allocation(std::size_t bytes, Memory memory)
    : memory_(memory), size_(memory == Memory::kDevice ? std::max(bytes, kSmallestMapped) : bytes) {
  void* data = nullptr;
  switch (memory) {
    case Memory::kHost: data = ::operator new (bytes, std::align_val_t{kAlignment}); break;
    case Memory::kPinned: must(cudaMallocHost(&data, bytes), "cudaMallocHost"); break;
    case Memory::kDevice:
    case Memory::kExact: must(cudaMalloc(&data, size_), "cudaMalloc"); break;
    case Memory::kAsync:
      must(cudaMallocAsync(&data, bytes, nullptr), "cudaMallocAsync");
      finish_default_stream();
      break;
    case Memory::kExportablePool:
      data = allocate_from_exportable_pool(bytes);
      finish_default_stream();
      break;
    case Memory::kVirtual:
    case Memory::kExportableVirtual:
      range_ = std::make_unique<VirtualRange>(bytes, is_exportable(memory));
      data = room_for(bytes);
      break;
    default: must(cudaMallocManaged(&data, bytes, cudaMemAttachGlobal), "cudaMallocManaged");
  }
  data_ = static_cast<char*>(data);
}

Allocation::~Allocation() {
  switch (memory_) {
    case Memory::kHost: ::operator delete (data_, std::align_val_t{kAlignment}); break;
    case Memory::kPinned: must(cudaFreeHost(data_), "cudaFreeHost"); break;
    case Memory::kExportablePool:
    case Memory::kAsync: must(cudaFreeAsync(data_, nullptr), "cudaFreeAsync"); break;
    case Memory::kExportableVirtual:
    case Memory::kVirtual: break;
    default: must(cudaFree(data_), "cudaFree");
  }
}

char* Allocation::room_for(std::size_t bytes) const {
  return range_ ? range_->seam() - (bytes / 2 / kAlignment * kAlignment) : data_;
}

void Allocation::write(char* at, const Bytes& bytes) const {
  if (!is_on_device(memory_) || memory_ == Memory::kManagedOnHost) {
    std::memcpy(at, bytes.data(), bytes.size());
    return;
  }
  if (memory_ == Memory::kManaged) must(cudaMemset(at, 0, bytes.size()), "cudaMemset");
  upload(at, bytes);
}

Bytes Allocation::read(const char* at, std::size_t bytes) const {
  if (!is_on_device(memory_) || memory_ == Memory::kManagedOnHost) return {at, at + bytes};
  return download<std::uint8_t>(at, bytes);
}

std::shared_ptr<Allocation> borrow(std::size_t bytes, Memory memory) {
  if (host_only()) memory = Memory::kHost;
  if (memory == Memory::kExact) return std::make_shared<Allocation>(bytes, memory);
  for (const std::shared_ptr<Allocation>& allocation : pool()) {
    const bool fits = allocation->memory() == memory && allocation->size() >= bytes;
    if (fits && allocation.use_count() == 1) return allocation;
  }
  std::size_t rounded = 256 * kKiB;
  while (rounded < bytes) rounded *= 4;
  return pool().emplace_back(std::make_shared<Allocation>(rounded, memory));
}

void empty_pool() { pool().clear(); }

void reset_device() {
  empty_pool();
  destroy_exportable_pools();
  must(cudaDeviceReset(), "cudaDeviceReset");
}

}  // namespace rondo::test
