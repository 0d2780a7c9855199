#include "lib/enqueue.h"

#include "cuda/context.h"
#include "lib/errors.h"
#include "lib/floats.h"
#include "lib/host_mirror.h"
#include "lib/streams.h"
#include "mpi/unused_buffers.h"

namespace rondo::lib {
namespace {

using engine::kReceiveSide;
using engine::kSendSide;
using mpi::BufferView;

mpi::Communicator& shape_of(StreamCommunicator& state, MPI_Comm comm) {
  if (state.shape) return *state.shape;
  RondoCommunicatorInfo info{comm, 0, 0, 0, false};
  int is_inter = 0;
  PMPI_Comm_rank(comm, &info.rank);
  PMPI_Comm_size(comm, &info.size);
  PMPI_Comm_test_inter(comm, &is_inter);
  info.inter = is_inter != 0;
  (info.inter ? PMPI_Comm_remote_size : PMPI_Comm_size)(comm, &info.peers);
  return state.shape.emplace(info);
}

// An array that is missing has left a null type, or a negative count.
void check_buffer(const BufferView& view) {
  const RondoBuffer& buffer = view.buffer();
  require(view.size() == 0 || buffer.count >= 0, MPI_ERR_COUNT,
          "a count is negative, or an array is missing");
  for (int block = 0; block < view.size(); ++block) {
    require(buffer.counts == nullptr || mpi::count_at(buffer, block) >= 0, MPI_ERR_COUNT,
            "a count is negative");
    MPI_Datatype type = buffer.types != nullptr ? buffer.types[block] : buffer.type;
    require(type != nullptr && type != MPI_DATATYPE_NULL, MPI_ERR_TYPE, "a datatype is null");
  }
}

// Kernels do not pass through Open MPI's own checks.
void check_arguments(const RondoArguments& arguments, mpi::Communicator& shape) {
  const CollectiveTraits& traits = mpi::traits_of(arguments);
  const RondoCommunicatorInfo& info = shape.info();
  require(info.inter || (arguments.root >= 0 && arguments.root < info.size), MPI_ERR_ROOT,
          "the root is not a rank of the communicator");
  require(!traits.reduces() || arguments.op != MPI_OP_NULL, MPI_ERR_OP, "the operator is null");
  if (traits.among_neighbors()) {
    int topology = MPI_UNDEFINED;
    PMPI_Topo_test(info.handle, &topology);
    require(topology != MPI_UNDEFINED, MPI_ERR_TOPOLOGY, "the communicator has no topology");
  }
  const BufferView send(arguments, kSendSide, shape);
  const BufferView receive(arguments, kReceiveSide, shape);
  check_buffer(send);
  check_buffer(receive);
  const bool is_scatter = traits.send == Blocks::kPerPeerAtRoot;
  const bool has_in_place = !traits.among_neighbors() && arguments.collective != kRondoBcast;
  require(!(is_scatter ? send : receive).in_place() &&
              (!(is_scatter ? receive : send).in_place() ||
               (has_in_place && (!traits.rooted() || arguments.root == info.rank))),
          MPI_ERR_BUFFER, "MPI_IN_PLACE is not allowed there");
}

std::vector<mpi::ArgumentBlock> blocks_of(const BufferView& view) {
  std::vector<mpi::ArgumentBlock> blocks;
  view.for_each([&](const mpi::ArgumentBlock& block) {
    if (block.carries_data()) blocks.push_back(block);
    return true;
  });
  return blocks;
}

int call_through_host(const RondoArguments& arguments, mpi::Communicator& shape, CUstream stream,
                      const BlockingCall& blocking) {
  const BufferView send(arguments, kSendSide, shape);
  const BufferView receive(arguments, kReceiveSide, shape);
  // In place, a Reduce_scatter has all its input in the receive buffer.
  RondoArguments spelled_out = arguments;
  spelled_out.send.base = arguments.receive.base;
  const bool has_shares = send.in_place() && send.shape() == Blocks::kPerMember;
  const HostMirror inputs(blocks_of(send), stream);
  const HostMirror outputs(
      blocks_of(has_shares ? BufferView(spelled_out, kSendSide, shape) : receive), stream);
  inputs.copy_in();
  outputs.copy_in();
  void* const input = inputs.in_place_of(arguments.send.base);
  // A Bcast has one buffer argument, which at the root is an input.
  const bool only_sends = arguments.collective == kRondoBcast && send.size() != 0;
  const int code = blocking(input, only_sends ? input : outputs.in_place_of(arguments.receive.base),
                            arguments.op);
  if (code == MPI_SUCCESS) outputs.copy_out();
  return code;
}

int wait_and_call(const RondoArguments& arguments, StreamCommunicator& state,
                  const BlockingCall& blocking) {
  const cuda::Scope scope(state.stream.context);
  CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
  RONDO_CUDA(cuStreamIsCapturing, state.stream.handle, &capture);
  if (capture != CU_STREAM_CAPTURE_STATUS_NONE) {
    const char* const cause = state.why_not_kernels();
    throw Refusal(
        MPI_ERR_UNSUPPORTED_OPERATION,
        cause != nullptr
            ? std::string("no call on this communicator can be captured in a graph: ") + cause
            : "this call cannot be captured in a graph, since no kernel serves its "
              "operator, type or counts: see LIMITS in librondo(3)");
  }
  // A peer may not come to this call before an earlier message of this rank's has left.
  for (CUresult result;
       (result = cuda::driver().cuStreamQuery(state.stream.handle)) != CUDA_SUCCESS;) {
    if (result != CUDA_ERROR_NOT_READY) cuda::check(result, "the stream's work");
    int unused = 0;
    PMPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_SELF, &unused, MPI_STATUS_IGNORE);
  }
  if (component() != nullptr && component()->serves(state.shape->info().handle))
    return blocking(arguments.send.base, arguments.receive.base, arguments.op);
  return call_through_host(
      mpi::without_unused_device_buffers(arguments, *state.shape, is_gpu_address), *state.shape,
      state.stream.handle, blocking);
}

}  // namespace

int enqueue(const char* function, RondoArguments arguments, MPI_Comm comm,
            const BlockingCall& blocking) {
  return guarded(function, comm, [&] {
    StreamCommunicator* const state = StreamCommunicator::of(comm);
    require(state != nullptr && state->stream.context != nullptr, MPI_ERR_COMM,
            "the communicator has no CUDA stream; make it with MPIX_Stream_comm_create");
    check_arguments(arguments, shape_of(*state, comm));
    arguments.op = operator_for(arguments.op, arguments.receive.type);
    bool is_queued = false;
    const int code = state->queue != nullptr
                         ? component()->enqueue(state->queue, &arguments, &is_queued)
                         : MPI_SUCCESS;
    if (code != MPI_SUCCESS) PMPI_Comm_call_errhandler(comm, code);
    return code != MPI_SUCCESS || is_queued ? code : wait_and_call(arguments, *state, blocking);
  });
}

}  // namespace rondo::lib
