#include "tools/bench/patterns.h"

#include <algorithm>

namespace rondo::bench {
namespace {

Shift shift_by(const Shape& shape, int distance) {
  return {(shape.rank + shape.ranks + distance) % shape.ranks,
          (shape.rank + shape.ranks - distance) % shape.ranks};
}

// As on a periodic grid, the messages go in opposite pairs, and a small job's ranks are each
// other's neighbours several times over. Only a rank that is alone sends to itself.
Layout halo(const Shape& shape) {
  Layout layout = {{{Side::kSend, 0, shape.messages * shape.block, shape.rank}}, {}};
  for (size_t message = 0; message < shape.messages; ++message) {
    const int distance = 1 + static_cast<int>(message / 2) % std::max(1, shape.ranks - 1);
    Shift shift = shift_by(shape, message % 2 == 0 ? distance : -distance);
    shift.offset = message * shape.block;
    layout.shifts.push_back(shift);
    layout.outputs.push_back({shift.offset, shape.block, {shift.from, shift.from}, shift.offset});
  }
  return layout;
}

// Between the root and the next rank. The row is for one way, so half of the traffic is left out.
Layout ping_pong(const Shape& shape) {
  const int second = (shape.root + 1) % shape.ranks;
  if (shape.rank != shape.root && shape.rank != second) return {};
  const int peer = shape.rank == second ? shape.root : second;
  const Shift send = {peer, MPI_PROC_NULL};
  const Shift receive = {MPI_PROC_NULL, peer};
  return {{{Side::kSend, 0, shape.block, shape.rank}},
          {{0, shape.block, {peer, peer}, 0}},
          shape.block,
          shape.rank == second ? std::vector{receive, send} : std::vector{send, receive}};
}

Layout contiguous_face(const Shape& shape) {
  Shape one_message = shape;
  one_message.messages = 1;
  return halo(one_message);
}

// A plane consists of runs whose length is the distance from one plane to the next.
template <Axis kAxis>
Layout face(const Shape& shape) {
  const size_t cube = shape.edge * shape.block;
  size_t run = shape.block;
  if (kAxis != Axis::kZ) run = kAxis == Axis::kY ? shape.edge : 1;
  Shift shift = shift_by(shape, 1);
  shift.face = kAxis;
  Layout layout = {{{Side::kSend, 0, cube, shape.rank}}, {}, cube - shape.block, {shift}};
  for (size_t start = 0; start < cube; start += run * shape.edge) {
    layout.outputs.push_back(
        {start, run, {shift.from, shift.from}, start + run * (shape.edge - 1)});
  }
  return layout;
}

}  // namespace

const std::vector<Collective>& patterns() {
  constexpr unsigned kFace = kPointToPoint | kSubarrays;
  static const std::vector<Collective> table = {
      {"halo", kPointToPoint, BusFactor::kOne, halo, nullptr},
      {"ping_pong", kPointToPoint | kRoundTrip, BusFactor::kOne, ping_pong, nullptr},
      {"face_contiguous", kPointToPoint, BusFactor::kOne, contiguous_face, nullptr},
      {"face_x", kFace, BusFactor::kOne, face<Axis::kX>, nullptr},
      {"face_y", kFace, BusFactor::kOne, face<Axis::kY>, nullptr},
      {"face_z", kFace, BusFactor::kOne, face<Axis::kZ>, nullptr},
  };
  return table;
}

}  // namespace rondo::bench
