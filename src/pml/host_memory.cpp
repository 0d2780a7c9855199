#include "pml/host_memory.h"

#include <sys/mman.h>

#include "cuda/resources.h"

namespace rondo::pml {
namespace {

constexpr uint64_t kMostHeapBytes = 8 << 10;
constexpr size_t kMostIdleMappings = 256;
constexpr uint64_t kMostIdleBytes = uint64_t{64} << 20;

// Oldest first. Never destroyed, as MPI_Finalize may run from an exit handler.
auto& idle_pages = *new std::vector<HostMemory::Pages>;
uint64_t idle_bytes = 0;  // that have been written

HostMemory::Pages take_pages(uint64_t bytes) {
  uint64_t size = 2 * kMostHeapBytes;
  while (size < bytes && size != 0) size *= 2;
  for (auto pages = idle_pages.rbegin(); pages != idle_pages.rend(); ++pages) {
    if (pages->bytes != size) continue;
    const HostMemory::Pages found = *pages;
    idle_pages.erase(std::next(pages).base());
    idle_bytes -= found.written;
    return found;
  }
  void* const data = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (data == MAP_FAILED) throw std::bad_alloc();
  return {static_cast<std::byte*>(data), size, 0};
}

void drop_oldest_pages() {
  munmap(idle_pages.front().data, idle_pages.front().bytes);
  idle_bytes -= idle_pages.front().written;
  idle_pages.erase(idle_pages.begin());
}

}  // namespace

HostMemory::HostMemory(uint64_t bytes)
    : pages_(bytes <= kMostHeapBytes ? Pages{new std::byte[bytes], bytes, 0} : take_pages(bytes)) {}

HostMemory::~HostMemory() {
  if (pages_.bytes <= kMostHeapBytes) {
    delete[] pages_.data;
    return;
  }
  idle_pages.push_back(pages_);
  idle_bytes += pages_.written;
  while (idle_pages.size() > kMostIdleMappings || idle_bytes > kMostIdleBytes) drop_oldest_pages();
}

void HostMemory::drop_idle() {
  while (!idle_pages.empty()) drop_oldest_pages();
}

HostChunk::HostChunk(cuda::Context* context, uint64_t bytes) {
  try {
    if (context != nullptr)
      pinned_ = context->resources().bounce.take(bytes, cuda::BounceKind::kStaging);
  } catch (const NeedsFallback&) {
    // The driver copies pageable memory too, more slowly.
  }
  if (!pinned_) pageable_.emplace(bytes).note_written(bytes);
}

}  // namespace rondo::pml
