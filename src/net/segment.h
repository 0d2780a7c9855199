// Memory shared by the ranks of a node. It has no name in any file system: its creator lends its
// descriptor to peers of the same user, and it goes with its last user however that process ends.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <optional>

#include "net/lender.h"

namespace rondo::net {

struct SegmentAddress {
  uint64_t lender;  // never 0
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
  // Gives up the descriptor and its thread, once every peer has attached.
  void close_to_newcomers();

 private:
  void map(const File& file);

  SegmentAddress address_{};
  size_t bytes_;
  File file_;
  std::optional<Lender> lender_;
  std::byte* data_ = nullptr;
  std::unique_ptr<void, void (*)(void*)> private_{nullptr, std::free};
};

}  // namespace rondo::net
