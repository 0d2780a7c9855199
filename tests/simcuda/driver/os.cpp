#include "os.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "error.h"

namespace simcuda {
namespace {

constexpr int kReadWrite = PROT_READ | PROT_WRITE;
constexpr int kSparse = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

std::byte* map(std::byte* start, size_t bytes, int protection, int flags, int descriptor = -1) {
  void* result = mmap(start, bytes, protection, flags, descriptor, 0);
  require(result != MAP_FAILED, CUDA_ERROR_OUT_OF_MEMORY);
  // Tests crash on purpose, and a core dump would fill in every hole.
  madvise(result, bytes, MADV_DONTDUMP);
  return static_cast<std::byte*>(result);
}

bool raise_descriptor_limit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur == limit.rlim_max) return false;
  limit.rlim_cur = limit.rlim_max;
  return setrlimit(RLIMIT_NOFILE, &limit) == 0;
}

}  // namespace

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

File File::anonymous(size_t bytes) {
  // Every exportable allocation holds a descriptor. Raise the limit before the program, which has
  // the same right to it, runs into it.
  [[maybe_unused]] static const bool raised = raise_descriptor_limit();
  File file(memfd_create("simcuda", MFD_CLOEXEC));
  if (file.descriptor() < 0 || ftruncate(file.descriptor(), static_cast<off_t>(bytes)) != 0) {
    throw Error{CUDA_ERROR_OUT_OF_MEMORY,
                "no file for device memory: " + std::generic_category().message(errno)};
  }
  return file;
}

void Unmap::operator()(std::byte* start) const { munmap(start, bytes); }

Mapping map_inaccessible(size_t bytes) {
  return {map(nullptr, bytes, PROT_NONE, kSparse), Unmap{bytes}};
}

Mapping map_private(size_t bytes) {
  return {map(nullptr, bytes, kReadWrite, kSparse), Unmap{bytes}};
}

Mapping map_file(const File& file, size_t bytes) {
  Mapping mapping{map(nullptr, bytes, kReadWrite, MAP_SHARED, file.descriptor()), Unmap{bytes}};
  // A forked child does not hold its parent's GPU memory.
  madvise(mapping.get(), bytes, MADV_DONTFORK);
  return mapping;
}

void map_file_at(std::byte* start, const File& file, size_t bytes) {
  map(start, bytes, kReadWrite, MAP_SHARED | MAP_FIXED, file.descriptor());
}

void map_inaccessible_at(std::byte* start, size_t bytes) {
  map(start, bytes, PROT_NONE, kSparse | MAP_FIXED);
}

}  // namespace simcuda
