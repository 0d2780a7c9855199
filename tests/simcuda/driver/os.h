// Owners of the descriptors and mappings that simulated memory is made of.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

namespace simcuda {

class File {
 public:
  File() = default;
  explicit File(int descriptor) : descriptor_(descriptor) {}
  File(File&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  File& operator=(File&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    return *this;
  }
  ~File();

  // Sparse and in no directory, so it costs only what is touched and dies with its last user.
  static File anonymous(size_t bytes);

  int descriptor() const { return descriptor_; }

 private:
  int descriptor_ = -1;
};

struct Unmap {
  size_t bytes;
  void operator()(std::byte* start) const;
};
using Mapping = std::unique_ptr<std::byte, Unmap>;

// These throw CUDA_ERROR_OUT_OF_MEMORY.
Mapping map_inaccessible(size_t bytes);
Mapping map_private(size_t bytes);
Mapping map_file(const File& file, size_t bytes);
void map_file_at(std::byte* start, const File& file, size_t bytes);
void map_inaccessible_at(std::byte* start, size_t bytes);

inline uint64_t address_of(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

template <class Pointer = std::byte*>
Pointer pointer_to(uint64_t address) {
  return reinterpret_cast<Pointer>(address);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace simcuda
