#include "mpi/unused_buffers.h"

namespace rondo::mpi {
namespace {

bool has_data(const BufferView& view) {
  bool found = false;
  view.for_each([&](const ArgumentBlock& block) {
    found = block.carries_data();
    return !found;
  });
  return found;
}

// Not null, and not the same for both sides: libnbc takes equal addresses for a call in place.
void* stand_in_for(engine::Side side) {
  return reinterpret_cast<void*>(uintptr_t{64} << static_cast<unsigned>(side));
}

}  // namespace

RondoArguments without_unused_device_buffers(const RondoArguments& arguments,
                                             Communicator& communicator,
                                             bool (*is_on_device)(uint64_t address)) {
  RondoArguments result = arguments;
  const BufferView send(arguments, engine::kSendSide, communicator);
  const BufferView receive(arguments, engine::kReceiveSide, communicator);
  // The receive buffer also holds the input of a Bcast, and of a Reduce_scatter in place.
  const bool holds_input = arguments.collective == kRondoBcast
                               ? has_data(send)
                               : send.in_place() && send.shape() == Blocks::kPerMember;
  const auto hide = [&](engine::Side side) {
    void*& base = buffer_of(result, side).base;
    if (base == nullptr || base == MPI_IN_PLACE) return;
    if (is_on_device(reinterpret_cast<uint64_t>(base))) base = stand_in_for(side);
  };
  if (!has_data(send)) hide(engine::kSendSide);
  if (!has_data(receive) && !holds_input) hide(engine::kReceiveSide);
  return result;
}

}  // namespace rondo::mpi
