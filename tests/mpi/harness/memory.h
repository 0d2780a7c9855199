// Memory from each allocator that a program may use.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "harness/driver.h"
#include "model/call.h"

namespace rondo::test {

constexpr long kKiB = 1L << 10;
constexpr long kMiB = 1L << 20;
constexpr long kGiB = 1L << 30;

// The driver packs smaller allocations into shared blocks, and by default Rondo maps none of those.
constexpr std::size_t kSmallestMapped = 2 * kMiB;

// Between any kinds of memory; complete on return.
void copy_bytes(void* to, const void* from, std::size_t bytes);

template <class T>
void upload(void* to, const std::vector<T>& values) {
  copy_bytes(to, values.data(), values.size() * sizeof(T));
}

template <class T>
std::vector<T> download(const void* from, std::size_t count) {
  std::vector<T> values(count);
  copy_bytes(values.data(), from, count * sizeof(T));
  return values;
}

class Allocation {
 public:
  explicit Allocation(std::size_t bytes, Memory memory = Memory::kDevice);
  ~Allocation();
  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;

  [[nodiscard]] char* data() const { return data_; }
  [[nodiscard]] Memory memory() const { return memory_; }
  [[nodiscard]] std::size_t size() const { return size_; }

  // A place for `bytes`; in virtual memory, one that straddles the two chunks.
  [[nodiscard]] char* room_for(std::size_t bytes) const;

  // These touch the memory from the side that its kind names.
  void write(char* at, const Bytes& bytes) const;
  [[nodiscard]] Bytes read(const char* at, std::size_t bytes) const;

 private:
  Memory memory_;
  std::size_t size_;
  char* data_ = nullptr;
  std::unique_ptr<VirtualRange> range_;
};

// From this thread's pool, since allocating on a GPU that ranks share takes far longer than a call.
// Memory::kExact is the exception: it is allocated anew, and freed after use.
std::shared_ptr<Allocation> borrow(std::size_t bytes, Memory memory);
void empty_pool();
// Empties the pool first.
void reset_device();

}  // namespace rondo::test
