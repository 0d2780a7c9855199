#include "base/flat_type.h"

#include <algorithm>
#include <utility>

#include "base/span.h"

namespace rondo {
namespace {

bool is_single_run(const TypeNode& node) { return node.children.empty() && node.count == 1; }

// Appends to a simplified sequence, joining runs that touch.
void append(std::vector<TypeNode>& sequence, TypeNode node) {
  if (!sequence.empty() && is_single_run(sequence.back()) && is_single_run(node)) {
    TypeNode& last = sequence.back();
    if (last.displacement + static_cast<int64_t>(last.bytes) == node.displacement) {
      last.bytes += node.bytes;
      return;
    }
  }
  sequence.push_back(std::move(node));
}

// Drops what is empty and needless levels, makes `bytes` the packed size of one repetition in
// every node, and moves displacements outwards so that a node's first child is at 0.
void simplify(TypeNode& node) {
  if (!node.children.empty()) {
    std::vector<TypeNode> sequence;
    node.bytes = 0;
    for (TypeNode& child : node.children) {
      simplify(child);
      if (child.count * child.bytes == 0) continue;
      node.bytes += child.count * child.bytes;
      append(sequence, std::move(child));
    }
    const int64_t shift = sequence.empty() ? 0 : sequence.front().displacement;
    for (TypeNode& child : sequence) child.displacement -= shift;
    node.displacement += shift;
    if (sequence.size() == 1 && (node.count == 1 || sequence[0].count == 1)) {
      TypeNode& only = sequence[0];
      if (node.count == 1) {
        node.count = only.count;
        node.stride = only.stride;
        node.bytes = only.bytes;
      }
      node.children = std::move(only.children);
    } else {
      node.children = std::move(sequence);
    }
  }
  if (node.children.empty() && node.stride == static_cast<int64_t>(node.bytes)) {
    node.bytes *= node.count;
    node.count = 1;
  }
  if (node.count == 1) node.stride = 0;
}

Bounds repeat(Bounds one, uint64_t count, int64_t stride) {
  const int64_t last = static_cast<int64_t>(count - 1) * stride;
  return {one.begin + std::min<int64_t>(last, 0), one.end + std::max<int64_t>(last, 0)};
}

Bounds bounds_of(const TypeNode& node) {
  Bounds one = node.children.empty() ? Bounds{0, static_cast<int64_t>(node.bytes)}
                                     : Bounds{INT64_MAX, INT64_MIN};
  for (const TypeNode& child : node.children) {
    const Bounds inner = bounds_of(child);
    one = {std::min(one.begin, inner.begin), std::max(one.end, inner.end)};
  }
  return repeat({one.begin + node.displacement, one.end + node.displacement}, node.count,
                node.stride);
}

uint64_t alignment_bits(const TypeNode& node) {
  uint64_t bits = static_cast<uint64_t>(node.stride) | node.bytes;
  for (const TypeNode& child : node.children) {
    bits |= static_cast<uint64_t>(child.displacement) | alignment_bits(child);
  }
  return bits;
}

}  // namespace

FlatType::FlatType(std::vector<TypeNode> sequence, int64_t extent) : extent_(extent) {
  root_.children = std::move(sequence);
  simplify(root_);
  size_ = root_.count * root_.bytes;
  if (size_ == 0) return;
  origin_ = root_.displacement;
  bounds_ = bounds_of(root_);
  element_.alignment = alignment_of(alignment_bits(root_));

  // Outer loops become axes, but for one that is kept for the count of a call.
  for (const TypeNode* node = &root_;; node = node->children.data()) {
    const bool room = element_.axis_count + 1 < Layout::kMaxAxes;
    if (node->children.size() > 1 || (node->count > 1 && !room)) {
      add_pieces(*node);
      return;
    }
    if (node->count > 1) element_.axes[element_.axis_count++] = {node->bytes, node->stride};
    if (node->children.empty()) return;
  }
}

// Breadth first, so that the children of a piece are consecutive and can be searched.
void FlatType::add_pieces(const TypeNode& root) {
  std::vector<const TypeNode*> nodes = {&root};
  pieces_.push_back({0, 0, {root.bytes, root.stride}, 0, 0});
  for (size_t i = 0; i < nodes.size(); ++i) {
    pieces_[i].first_child = static_cast<uint32_t>(nodes.size());
    pieces_[i].children = static_cast<uint32_t>(nodes[i]->children.size());
    uint64_t start = 0;
    for (const TypeNode& child : nodes[i]->children) {
      nodes.push_back(&child);
      pieces_.push_back({start, child.displacement, {child.bytes, child.stride}, 0, 0});
      start += child.count * child.bytes;
    }
  }
}

Layout FlatType::layout(uint64_t count) const {
  const bool one_run = element_.axis_count == 0 && pieces_.empty();
  if (one_run && (count == 1 || extent_ == static_cast<int64_t>(size_))) return {};
  Layout layout = element_;
  if (count == 1) return layout;
  std::copy_n(element_.axes, element_.axis_count, layout.axes + 1);
  layout.axes[0] = {size_, extent_};
  ++layout.axis_count;
  layout.alignment = alignment_of(layout.alignment | static_cast<uint64_t>(extent_));
  return layout;
}

Bounds FlatType::bounds(uint64_t count) const { return repeat(bounds_, count, extent_); }

}  // namespace rondo
