// A datatype reduced to where its bytes lie. Its size follows the type's description, never the
// number of repetitions.
#pragma once

#include <cstdint>
#include <vector>

#include "base/layout.h"

namespace rondo {

// A type's description: `count` repetitions, `stride` apart, of `bytes` contiguous bytes or, if
// there are children, of their sequence.
struct TypeNode {
  int64_t displacement = 0;
  uint64_t count = 1;
  int64_t stride = 0;
  uint64_t bytes = 0;
  std::vector<TypeNode> children;

  bool operator==(const TypeNode& other) const {
    return displacement == other.displacement && count == other.count && stride == other.stride &&
           bytes == other.bytes && children == other.children;
  }
};

// Addresses relative to a buffer argument; `end` is one past the last byte.
struct Bounds {
  int64_t begin;
  int64_t end;
};

class FlatType {
 public:
  FlatType(std::vector<TypeNode> sequence, int64_t extent);

  bool operator==(const FlatType& other) const {
    return root_ == other.root_ && extent_ == other.extent_;
  }

  uint64_t size() const { return size_; }
  // What a layout's addresses are relative to, from the buffer argument.
  int64_t origin() const { return origin_; }
  // Empty for a regular type.
  const std::vector<Piece>& pieces() const { return pieces_; }

  // The layout of `count` elements. The caller fills in where it has put the pieces.
  Layout layout(uint64_t count) const;
  Bounds bounds(uint64_t count) const;

  // Calls visit(displacement, bytes) for each contiguous run of `count` elements, in packed order.
  template <class Visit>
  void for_each_run(uint64_t count, const Visit& visit) const {
    for (uint64_t i = 0; i < count; ++i) walk(root_, static_cast<int64_t>(i) * extent_, visit);
  }

 private:
  template <class Visit>
  static void walk(const TypeNode& node, int64_t base, const Visit& visit) {
    for (uint64_t i = 0; i < node.count; ++i) {
      const int64_t at = base + node.displacement + static_cast<int64_t>(i) * node.stride;
      if (node.children.empty()) visit(at, node.bytes);
      for (const TypeNode& child : node.children) walk(child, at, visit);
    }
  }

  void add_pieces(const TypeNode& root);

  TypeNode root_;
  int64_t extent_;
  uint64_t size_ = 0;
  int64_t origin_ = 0;
  Bounds bounds_{};
  Layout element_;
  std::vector<Piece> pieces_;
};

}  // namespace rondo
