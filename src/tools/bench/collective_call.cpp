// A collective as a Call.

#include <deque>

#include "tools/bench/call.h"
#include "tools/bench/handles.h"

namespace rondo::bench {
namespace {

class CollectiveCall : public Call {
 public:
  CollectiveCall(const Point& point, const Options& options, const Buffers& buffers, MPI_Comm comm)
      : collective_(*point.collective), form_(point.form) {
    arguments_.send = buffers.for_mpi(Side::kSend);
    arguments_.receive = buffers.for_mpi(Side::kReceive);
    arguments_.in_place = point.shape.in_place;
    arguments_.is_root = point.shape.rank == point.shape.root;
    arguments_.count = static_cast<int>(point.shape.block);
    arguments_.root = point.shape.root;
    arguments_.type = datatype_handle(options);
    arguments_.op = operator_handle(options);
    arguments_.comm = comm;
    if (collective_.is(kSubarrays)) {
      describe_subarrays(point.shape);
    } else {
      describe_blocks(point, options.type->size);
    }
    if (form_ == Form::kPersistent) collective_.call(arguments_, {form_, &request_});
  }

  ~CollectiveCall() override {
    if (request_ != MPI_REQUEST_NULL) MPI_Request_free(&request_);
  }

  void start() override {
    if (form_ == Form::kPersistent) {
      MPI_Start(&request_);
    } else {
      collective_.call(arguments_, {form_, &request_});
    }
  }

  void test() override {
    int complete = 0;
    MPI_Test(&request_, &complete, MPI_STATUS_IGNORE);
  }

  void finish() override {
    if (request_ != MPI_REQUEST_NULL) MPI_Wait(&request_, MPI_STATUS_IGNORE);
  }

 private:
  void describe_blocks(const Point& point, size_t element_size) {
    for (size_t start = 0; start < point.bytes; start += point.shape.block * element_size) {
      arguments_.counts.push_back(arguments_.count);
      arguments_.offsets.push_back(static_cast<int>(start / element_size));
      arguments_.wide_byte_offsets.push_back(static_cast<MPI_Aint>(start));
      if (collective_.is(kByteOffsets)) arguments_.byte_offsets.push_back(static_cast<int>(start));
      arguments_.send_types.push_back(arguments_.type);
      arguments_.receive_types.push_back(arguments_.type);
    }
  }

  void describe_subarrays(const Shape& shape) {
    using Triple = Subarray::Triple;
    const auto edge = static_cast<int>(shape.edge);
    const int width = edge / shape.ranks;
    const auto piece = [&](Triple slab, Triple corner) {
      return subarrays_.emplace_back(slab, Triple{edge, width, width}, corner, arguments_.type)
          .type();
    };
    for (int peer = 0; peer < shape.ranks; ++peer) {
      arguments_.counts.push_back(1);
      arguments_.byte_offsets.push_back(0);
      arguments_.send_types.push_back(piece({edge, width, edge}, {0, 0, peer * width}));
      arguments_.receive_types.push_back(piece({edge, edge, width}, {0, peer * width, 0}));
    }
  }

  const Collective& collective_;
  Form form_;
  Arguments arguments_;
  std::deque<Subarray> subarrays_;
  MPI_Request request_ = MPI_REQUEST_NULL;
};

}  // namespace

std::unique_ptr<Call> bind_collective(const Point& point, const Options& options,
                                      const Buffers& buffers, MPI_Comm comm) {
  return std::make_unique<CollectiveCall>(point, options, buffers, comm);
}

}  // namespace rondo::bench
