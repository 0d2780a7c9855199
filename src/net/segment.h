// Memory shared by the ranks of a node. It has no name in any file system: peers open it through
// its creator's descriptor, which only the same user can do, and it goes with its last user however
// that process ends.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>

namespace rondo::net {

struct SegmentAddress {
  uint64_t process;
  uint64_t descriptor;
  uint64_t token;
};

class Segment {
 public:
  // All throw NeedsFallback. New memory is zero, and takes space only where it is touched.
  explicit Segment(size_t bytes);
  Segment(const SegmentAddress& address, size_t bytes);
  // For a rank that shares with nobody.
  struct Private {};
  Segment(Private, size_t bytes);
  ~Segment();
  Segment(const Segment&) = delete;
  Segment& operator=(const Segment&) = delete;

  const SegmentAddress& address() const { return address_; }
  std::byte* data() const { return data_; }
  // Gives up the descriptor, once every peer has attached.
  void close_to_newcomers();

 private:
  void map();
  [[noreturn]] void fail(const char* step);

  SegmentAddress address_{};
  size_t bytes_;
  int descriptor_ = -1;
  std::byte* data_ = nullptr;
  std::unique_ptr<void, void (*)(void*)> private_{nullptr, std::free};
};

}  // namespace rondo::net
