#include "tools/bench/layout.h"

namespace rondo::bench {

size_t Layout::elements_moved() const {
  size_t total = 0;
  for (const Input& input : inputs) total += input.length;
  for (const Output& output : outputs) total += output.length;
  return total - unmoved;
}

namespace layouts {
namespace {

size_t blocks(const Shape& shape, int count) { return static_cast<size_t>(count) * shape.block; }

Input own_input(const Shape& shape, size_t length, size_t offset_in_place = 0) {
  if (shape.in_place) return {Side::kReceive, offset_in_place, length, shape.rank};
  return {Side::kSend, 0, length, shape.rank};
}

Layout sender_only(const Shape& shape) { return {{{Side::kSend, 0, shape.block, shape.rank}}, {}}; }

Layout reduction_up_to(const Shape& shape, int last_rank) {
  return {{own_input(shape, shape.block)}, {{0, shape.block, {0, last_rank}, 0}}};
}

std::vector<Output> block_from_each_rank(const Shape& shape, size_t source_offset) {
  std::vector<Output> outputs;
  outputs.reserve(static_cast<size_t>(shape.ranks));
  for (int peer = 0; peer < shape.ranks; ++peer) {
    outputs.push_back({blocks(shape, peer), shape.block, {peer, peer}, source_offset});
  }
  return outputs;
}

}  // namespace

Layout allreduce(const Shape& shape) { return reduction_up_to(shape, shape.ranks - 1); }

Layout reduce(const Shape& shape) {
  return shape.rank == shape.root ? allreduce(shape) : sender_only(shape);
}

Layout reduce_scatter(const Shape& shape) {
  return {{own_input(shape, blocks(shape, shape.ranks))},
          {{0, shape.block, {0, shape.ranks - 1}, blocks(shape, shape.rank)}}};
}

Layout scan(const Shape& shape) {
  Layout layout = reduction_up_to(shape, shape.rank);
  if (shape.in_place && shape.rank == 0) layout.unmoved = shape.block;
  return layout;
}

Layout exscan(const Shape& shape) {
  Layout layout = reduction_up_to(shape, shape.rank - 1);
  if (shape.rank == 0) layout.outputs.clear();
  if (shape.rank == shape.ranks - 1) layout.unmoved = shape.block;
  return layout;
}

Layout reduce_local(const Shape& shape) {
  if (shape.rank != shape.root) return {};
  return {{{Side::kSend, 0, shape.block, 0}, {Side::kReceive, 0, shape.block, 1}},
          {{0, shape.block, {0, 1}, 0}}};
}

Layout bcast(const Shape& shape) {
  if (shape.rank == shape.root) return {{{Side::kReceive, 0, shape.block, shape.root}}, {}};
  return {{}, {{0, shape.block, {shape.root, shape.root}, 0}}};
}

Layout allgather(const Shape& shape) {
  return {{own_input(shape, shape.block, blocks(shape, shape.rank))},
          block_from_each_rank(shape, 0),
          shape.in_place ? shape.block : 0};
}

Layout gather(const Shape& shape) {
  if (shape.rank != shape.root) return sender_only(shape);
  Layout layout = allgather(shape);
  if (shape.in_place) layout.unmoved = 2 * shape.block;
  return layout;
}

Layout scatter(const Shape& shape) {
  const Output own_block = {0, shape.block, {shape.root, shape.root}, blocks(shape, shape.rank)};
  if (shape.rank != shape.root) return {{}, {own_block}};
  const Input all_blocks = {Side::kSend, 0, blocks(shape, shape.ranks), shape.root};
  if (shape.in_place) return {{all_blocks}, {}, shape.block};
  return {{all_blocks}, {own_block}};
}

Layout alltoall(const Shape& shape) {
  return {{own_input(shape, blocks(shape, shape.ranks))},
          block_from_each_rank(shape, blocks(shape, shape.rank)),
          shape.in_place ? 2 * shape.block : 0};
}

Layout neighbor_allgather(const Shape& shape) {
  Layout layout = sender_only(shape);
  for (const int peer : shape.neighbours) {
    layout.outputs.push_back({layout.outputs.size() * shape.block, shape.block, {peer, peer}, 0});
  }
  return layout;
}

Layout neighbor_alltoall(const Shape& shape) {
  Layout layout = neighbor_allgather(shape);
  layout.inputs.front().length = shape.neighbours.size() * shape.block;
  // The neighbour below sends the block that it has for the rank above it, and the reverse.
  for (size_t slot = 0; slot < layout.outputs.size(); ++slot) {
    layout.outputs[slot].source_offset = (slot ^ 1U) * shape.block;
  }
  return layout;
}

Layout transpose(const Shape& shape) {
  const size_t width = shape.edge / static_cast<size_t>(shape.ranks);
  const size_t first_column = static_cast<size_t>(shape.rank) * width;
  Layout layout = {{own_input(shape, blocks(shape, shape.ranks))}, {}};
  for (size_t plane = 0; plane < shape.edge; ++plane) {
    for (size_t row = 0; row < shape.edge; ++row) {
      const auto owner = static_cast<int>(row / width);
      const size_t source = (plane * width + row % width) * shape.edge + first_column;
      layout.outputs.push_back({(plane * shape.edge + row) * width, width, {owner, owner}, source});
    }
  }
  return layout;
}

}  // namespace layouts
}  // namespace rondo::bench
