#include "tools/bench/point.h"

#include <algorithm>
#include <climits>
#include <string>

namespace rondo::bench {
namespace {

constexpr size_t kCallsInBatch = 20;

size_t blocks_in_larger_buffer(const Collective& collective, const World& world) {
  if (!collective.is(kBlockPerPeer)) return 1;
  return collective.is(kOnGrid) ? world.neighbours().size() : static_cast<size_t>(world.ranks());
}

Point make_point(const Collective& collective, Form form, size_t size, const Options& options,
                 const World& world) {
  // A size is that of one message, but that of all the blocks of a collective.
  const size_t messages = std::max<size_t>(1, options.halo_messages);
  const size_t blocks = blocks_in_larger_buffer(collective, world);
  Shape shape;
  shape.ranks = world.ranks();
  shape.rank = world.rank();
  shape.root = options.root;
  shape.in_place = options.in_place && collective.is(kAllowsInPlace);
  shape.block = std::max<size_t>(1, size / options.type->size / blocks);
  shape.edge = std::max(options.transpose_edge, options.face_edge);
  shape.messages = options.halo_messages;
  shape.neighbours = world.neighbours();

  const size_t bytes = blocks * shape.block * options.type->size;
  const size_t largest_argument = collective.is(kByteOffsets) ? bytes : blocks * shape.block;
  if (largest_argument > INT_MAX) {
    throw UsageError(std::string(collective.name) + " of " + std::to_string(size) +
                     " bytes is past what MPI's int counts and offsets can describe");
  }
  return {&collective, form, size, messages * bytes, shape};
}

std::vector<size_t> sizes_to_run(const Options& options, const World& world) {
  if (options.face_edge != 0) return {options.face_edge * options.face_edge * options.type->size};
  const size_t edge = options.transpose_edge;
  if (edge == 0) return options.sizes;
  const auto ranks = static_cast<size_t>(world.ranks());
  if (edge % ranks != 0) {
    throw UsageError("--transpose: " + std::to_string(edge) + " is not a multiple of the " +
                     std::to_string(ranks) + " ranks");
  }
  return {edge * edge * edge / ranks * options.type->size};
}

void check_rank(const std::string& flag, int rank, const World& world) {
  if (rank < world.ranks()) return;
  throw UsageError(flag + ": there is no rank " + std::to_string(rank) + " among " +
                   std::to_string(world.ranks()));
}

}  // namespace

size_t Point::buffer_bytes() const {
  return collective->is(kPointToPoint) && collective->is(kSubarrays) ? bytes * shape.edge : bytes;
}

size_t Point::calls_per_run() const {
  if (is_on_stream(form)) return kCallsInBatch;
  return collective->is(kRoundTrip) ? 2 : 1;
}

std::vector<Point> list_points(const Options& options, const World& world) {
  check_rank("--root", options.root, world);
  for (const int rank : options.host_ranks) check_rank("--host-ranks", rank, world);
  if (options.ping_pong && world.ranks() < 2) throw UsageError("--ping-pong needs two ranks");
  const std::vector<size_t> sizes = sizes_to_run(options, world);
  std::vector<Point> points;
  for (const Form form : options.forms) {
    for (const Collective* collective : options.collectives) {
      if (collective->is(kLocal) && form != Form::kBlocking) continue;
      for (const size_t size : sizes) {
        points.push_back(make_point(*collective, form, size, options, world));
      }
    }
  }
  return points;
}

}  // namespace rondo::bench
