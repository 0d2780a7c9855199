#include "tools/bench/operation.h"

#include <array>

#include "tools/bench/sampler.h"

namespace rondo::bench {
namespace {

// Keeps the processor busy, and returns for how long it really did.
double compute_for(double seconds) {
  const double start = seconds_now();
  double elapsed = 0;
  while (elapsed < seconds) elapsed = seconds_now() - start;
  return elapsed;
}

}  // namespace

Operation::Operation(const Point& point, const Options& options, const World& world,
                     const Buffers& buffers, Venue venue)
    : collective_(*point.collective),
      form_(point.form),
      buffers_(buffers),
      layout_(collective_.layout(point.shape)) {
  arguments_.send = buffers.for_mpi(Side::kSend);
  arguments_.receive = buffers.for_mpi(Side::kReceive);
  arguments_.in_place = point.shape.in_place;
  arguments_.is_root = point.shape.rank == point.shape.root;
  arguments_.count = static_cast<int>(point.shape.block);
  arguments_.root = point.shape.root;
  arguments_.type = options.type->handle;
  arguments_.op = options.op->handle;
  arguments_.comm = collective_.is(kOnGrid) ? world.grid() : world.measured();
  if (venue == Venue::kTwin) arguments_.comm = world.twin_of(arguments_.comm);
  if (collective_.is(kSubarrays)) {
    describe_subarrays(point.shape);
  } else {
    describe_blocks(point, options);
  }
  if (form_ == Form::kPersistent) collective_.call(arguments_, {form_, &request_});
}

Operation::~Operation() {
  if (request_ != MPI_REQUEST_NULL) MPI_Request_free(&request_);
  for (MPI_Datatype& subarray : subarrays_) MPI_Type_free(&subarray);
}

void Operation::describe_blocks(const Point& point, const Options& options) {
  const size_t block_bytes = point.shape.block * options.type->size;
  for (size_t start = 0; start < point.bytes; start += block_bytes) {
    arguments_.counts.push_back(arguments_.count);
    arguments_.offsets.push_back(static_cast<int>(start / options.type->size));
    arguments_.wide_byte_offsets.push_back(static_cast<MPI_Aint>(start));
    if (collective_.is(kByteOffsets)) arguments_.byte_offsets.push_back(static_cast<int>(start));
    arguments_.send_types.push_back(arguments_.type);
    arguments_.receive_types.push_back(arguments_.type);
  }
}

void Operation::describe_subarrays(const Shape& shape) {
  using Triple = std::array<int, 3>;
  const auto edge = static_cast<int>(shape.edge);
  const int width = edge / shape.ranks;
  const auto subarray = [&](Triple slab, Triple corner) {
    const Triple piece = {edge, width, width};
    MPI_Datatype& type = subarrays_.emplace_back();
    MPI_Type_create_subarray(3, slab.data(), piece.data(), corner.data(), MPI_ORDER_C,
                             arguments_.type, &type);
    MPI_Type_commit(&type);
    return type;
  };
  for (int peer = 0; peer < shape.ranks; ++peer) {
    arguments_.counts.push_back(1);
    arguments_.byte_offsets.push_back(0);
    arguments_.send_types.push_back(subarray({edge, width, edge}, {0, 0, peer * width}));
    arguments_.receive_types.push_back(subarray({edge, edge, width}, {0, peer * width, 0}));
  }
}

void Operation::start() {
  buffers_.stage_inputs(layout_);
  if (form_ == Form::kPersistent) {
    MPI_Start(&request_);
  } else {
    collective_.call(arguments_, {form_, &request_});
  }
}

void Operation::finish() {
  if (form_ != Form::kBlocking) MPI_Wait(&request_, MPI_STATUS_IGNORE);
  buffers_.stage_outputs(layout_);
}

void Operation::use(const nccl::Communicator& nccl, const Point& point, const Options& options) {
  nccl_call_ = nccl.bind(collective_, point.shape, options, buffers_, layout_);
}

void Operation::run() {
  if (nccl_call_) return nccl_call_();
  start();
  finish();
}

void Operation::run_while_computing(double seconds, int tests) {
  const double slice = seconds / (tests + 1);
  start();
  double computed = compute_for(slice);
  for (int test = 1; test <= tests; ++test) {
    int complete = 0;
    MPI_Test(&request_, &complete, MPI_STATUS_IGNORE);
    computed += compute_for((test + 1) * slice - computed);
  }
  finish();
}

void Operation::run_beside(const ComputeKernel& kernel) {
  start();
  kernel.launch();
  finish();
  kernel.wait();
}

}  // namespace rondo::bench
