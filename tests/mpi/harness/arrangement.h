// Where the blocks of one buffer lie, and with which types. Any rank can work out any other's.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "model/call.h"
#include "model/flow.h"

namespace rondo::test {

enum class Side : std::uint8_t { kSend, kReceive };

const Placement& placement_of(const Call& call, int rank, Side side);

struct Slot {
  Type type;
  long count;
  long offset;  // bytes from the address that MPI is given
};

struct Arrangement {
  std::vector<Slot> slots;  // one for each block; never empty
  long origin = 0;          // of the slots' offsets, from the first guard byte
  long bytes = 0;           // with the guard bytes on both sides
};

// Gives the type that lays out one unit of the call's elements in a shape.
using TypeSource = std::function<Type(const Shape&)>;
Type new_type(const Call& call, const Shape& shape);

Arrangement arrange(const Call& call, const Flow& flow, int rank, Side side,
                    const TypeSource& type_of);

}  // namespace rondo::test
