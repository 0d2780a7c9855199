// Memory for what lives as long as one message. An exchange frees dozens of each kind at once,
// which is more than malloc keeps at hand, and its slower ways took an eighth of an exchange's
// time.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <unordered_map>
#include <vector>

namespace rondo::pml {

// An allocator that keeps single objects' memory for the next of their type. It needs the engine's
// lock.
template <class T>
class Recycler {
 public:
  using value_type = T;

  Recycler() = default;
  template <class Other>
  Recycler(const Recycler<Other>& /*other*/) {
  }  // NOLINT(google-explicit-constructor): containers convert it

  T* allocate(size_t count) {
    return count == 1 && kept != 0 ? spare[--kept] : std::allocator<T>().allocate(count);
  }
  void deallocate(T* memory, size_t count) {
    if (count != 1 || kept == spare.size()) return std::allocator<T>().deallocate(memory, count);
    spare[kept++] = memory;
  }

  bool operator==(const Recycler& /*other*/) const { return true; }
  bool operator!=(const Recycler& /*other*/) const { return false; }

 private:
  static inline std::array<T*, 256> spare;
  static inline size_t kept = 0;
};

// A base by which `new T` takes such memory.
template <class T>
struct Recycled {
  static void* operator new(size_t /*bytes*/) { return Recycler<T>().allocate(1); }
  static void operator delete(void* memory) {
    Recycler<T>().deallocate(static_cast<T*>(memory), 1);
  }
};

// For a list that seldom has more than one.
template <class T>
using ShortList = std::vector<T, Recycler<T>>;

template <class T>
using ByMessageId = std::unordered_map<uint64_t, T, std::hash<uint64_t>, std::equal_to<>,
                                       Recycler<std::pair<const uint64_t, T>>>;

}  // namespace rondo::pml
