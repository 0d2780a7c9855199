#include "mpi/describe.h"

#include <algorithm>

#include "plan/shape.h"

namespace rondo::mpi {
namespace {

using engine::Block;
using engine::Call;
using engine::kReceiveSide;
using engine::kSendSide;

int place_among(Span<const int> members, int rank) {
  if (members.empty()) return rank;
  return static_cast<int>(std::lower_bound(members.begin(), members.end(), rank) - members.begin());
}

Edge edge_of(const BufferView& view, int index, const Call& call, Span<const int> members) {
  if (view.edges() != nullptr) {
    const Edge& edge = view.edges()[index];
    return {place_among(members, edge.peer), edge.tag};
  }
  switch (view.shape()) {
    case Blocks::kOneAtRoot: return {plan::kEveryPeer, 0};
    case Blocks::kOne:
    case Blocks::kOneOffRoot:
      return {call.traits().rooted() ? call.signature.root : plan::kEveryPeer, 0};
    default: return {index, 0};
  }
}

void add_blocks(const BufferView& view, engine::Side side, Span<const int> members, Call& call,
                std::vector<Block>& blocks) {
  uint64_t image_offset = 0;
  blocks.reserve(static_cast<size_t>(view.size()));
  view.for_each([&](const ArgumentBlock& argument) {
    const Edge edge = edge_of(view, argument.index, call, members);
    Block& block = blocks.emplace_back();
    block.address = argument.address;
    block.bytes = argument.carries_data() ? argument.bytes() : 0;
    block.count = static_cast<uint64_t>(argument.count);
    block.peer = edge.peer;
    block.tag = edge.tag;
    block.side = side;
    block.image_offset = image_offset;
    if (argument.info.contiguous) {
      block.address += static_cast<uint64_t>(argument.info.true_begin);
    } else if (block.bytes != 0) {
      block.type = flattened(argument.type);
    }
    image_offset += argument.bytes();
    return true;
  });
  call.image_bytes[side] = std::max(call.image_bytes[side], image_offset);
}

// Finds the inputs in the receive buffer, and drops the block that is already where it belongs.
void send_in_place(const RondoArguments& arguments, Communicator& communicator, Call& call) {
  const auto rank = static_cast<size_t>(communicator.info().rank);
  const CollectiveTraits& traits = call.traits();
  if (traits.pattern == Pattern::kReduceScatter) {
    RondoArguments spelled_out = arguments;
    spelled_out.send.base = arguments.receive.base;
    add_blocks(BufferView(spelled_out, kSendSide, communicator), kReceiveSide, {}, call,
               call.inputs);
    return;
  }
  if (call.outputs.empty()) throw Error(ErrorKind::kBuffer, "MPI_IN_PLACE is only for the root");
  if (traits.reduces()) {
    call.inputs = call.outputs;
    if (traits.pattern == Pattern::kExscan && rank == 0) call.outputs.clear();
    return;
  }
  if (traits.send == Blocks::kOne && !traits.rooted()) {
    call.inputs.push_back(call.outputs[rank]);
    call.inputs[0].peer = plan::kEveryPeer;
  }
  call.outputs[rank].bytes = 0;
  if (traits.send == Blocks::kPerPeer) call.inputs = call.outputs;
}

}  // namespace

Call describe(const RondoArguments& arguments, Summary& summary, Communicator& communicator,
              Span<const int> members) {
  Call call;
  call.signature = summary.signature;
  call.negotiable = summary.negotiable;
  call.fallback = summary.fallback;
  call.ordered = summary.ordered;
  call.open_mpi_errs = summary.open_mpi_errs;
  call.out_of_order = summary.context_id_round;
  call.on_host = summary.glance() == Glance::kHost;
  call.in_place = summary.send.in_place() || summary.receive.in_place();
  if (summary.glance() != Glance::kMaybeDevice) return call;

  add_blocks(summary.send, kSendSide, members, call, call.inputs);
  add_blocks(summary.receive, kReceiveSide, members, call, call.outputs);
  if (call.traits().among_neighbors() && call.traits().send == Blocks::kOne) {
    for (const Edge& edge : communicator.neighbors().destinations) {
      if (edge.peer == MPI_PROC_NULL) continue;
      call.destinations.push_back({0, place_among(members, edge.peer), edge.tag});
    }
  }
  if (summary.send.in_place()) send_in_place(arguments, communicator, call);
  if (summary.receive.in_place()) {
    call.inputs.at(static_cast<size_t>(communicator.info().rank)).bytes = 0;
  }
  if (arguments.collective == kRondoReduceLocal) call.inputs.push_back(call.outputs[0]);
  return call;
}

}  // namespace rondo::mpi
