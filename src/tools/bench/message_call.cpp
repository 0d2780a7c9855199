// A point-to-point pattern as a Call. The messages of each shift have its number as their tag.

#include <algorithm>
#include <deque>
#include <vector>

#include "tools/bench/call.h"
#include "tools/bench/handles.h"

namespace rondo::bench {
namespace {

struct Message {
  Side side;
  std::byte* buffer;
  int count;
  MPI_Datatype type;
  int peer;
  int tag;
};

class MessageCall : public Call {
 public:
  MessageCall(const Point& point, const Options& options, const Buffers& buffers, MPI_Comm comm,
              const Layout& layout)
      : form_(point.form), in_turns_(point.collective->is(kRoundTrip)), comm_(comm) {
    int tag = 0;
    for (const Shift& shift : layout.shifts) {
      for (const Side side : {Side::kSend, Side::kReceive}) {
        Message message = {side,
                           buffers.for_mpi(side) + shift.offset * options.type->size,
                           static_cast<int>(point.shape.block),
                           datatype_handle(options),
                           side == Side::kSend ? shift.to : shift.from,
                           tag};
        if (shift.face) describe_face(message, *shift.face, static_cast<int>(point.shape.edge));
        if (message.peer != MPI_PROC_NULL) messages_.push_back(message);
      }
      ++tag;
    }
    // All receives are posted before any send, as programs do to have no unexpected message.
    if (!in_turns_) {
      std::stable_partition(messages_.begin(), messages_.end(),
                            [](const Message& each) { return each.side == Side::kReceive; });
    }
    requests_.resize(messages_.size(), MPI_REQUEST_NULL);
    if (form_ != Form::kPersistent) return;
    for (size_t i = 0; i < messages_.size(); ++i) make_request(i, MPI_Send_init, MPI_Recv_init);
  }

  ~MessageCall() override {
    for (MPI_Request& request : requests_) {
      if (request != MPI_REQUEST_NULL) MPI_Request_free(&request);
    }
  }

  void start() override {
    if (in_turns_) {
      for (size_t i = 0; i < messages_.size(); ++i) run_alone(i);
    } else if (form_ == Form::kBlocking) {
      run_in_pairs();
    } else if (form_ == Form::kPersistent) {
      MPI_Startall(request_count(), requests_.data());
    } else {
      for (size_t i = 0; i < messages_.size(); ++i) make_request(i, MPI_Isend, MPI_Irecv);
    }
  }

  void test() override {
    int complete = 0;
    MPI_Testall(request_count(), requests_.data(), &complete, MPI_STATUSES_IGNORE);
  }

  void finish() override {
    if (in_turns_ || form_ == Form::kBlocking) return;
    MPI_Waitall(request_count(), requests_.data(), MPI_STATUSES_IGNORE);
  }

 private:
  int request_count() const { return static_cast<int>(requests_.size()); }

  void describe_face(Message& message, Axis axis, int edge) {
    const Subarray::Triple cube = {edge, edge, edge};
    Subarray::Triple plane = cube;
    Subarray::Triple corner = {};
    plane.at(static_cast<size_t>(axis)) = 1;
    corner.at(static_cast<size_t>(axis)) = message.side == Side::kSend ? edge - 1 : 0;
    message.count = 1;
    message.type = faces_.emplace_back(cube, plane, corner, message.type).type();
  }

  template <class Send, class Receive>
  void make_request(size_t index, Send send, Receive receive) {
    const auto& [side, buffer, count, type, peer, tag] = messages_[index];
    if (side == Side::kSend) {
      send(buffer, count, type, peer, tag, comm_, &requests_[index]);
    } else {
      receive(buffer, count, type, peer, tag, comm_, &requests_[index]);
    }
  }

  void run_alone(size_t index) {
    const auto& [side, buffer, count, type, peer, tag] = messages_[index];
    if (form_ != Form::kBlocking) {
      if (form_ == Form::kPersistent) MPI_Start(&requests_[index]);
      if (form_ == Form::kNonblocking) make_request(index, MPI_Isend, MPI_Irecv);
      MPI_Wait(&requests_[index], MPI_STATUS_IGNORE);
    } else if (side == Side::kSend) {
      MPI_Send(buffer, count, type, peer, tag, comm_);
    } else {
      MPI_Recv(buffer, count, type, peer, tag, comm_, MPI_STATUS_IGNORE);
    }
  }

  void run_in_pairs() const {
    const size_t pairs = messages_.size() / 2;
    for (size_t i = 0; i < pairs; ++i) {
      const Message& in = messages_[i];
      const Message& out = messages_[pairs + i];
      MPI_Sendrecv(out.buffer, out.count, out.type, out.peer, out.tag, in.buffer, in.count, in.type,
                   in.peer, in.tag, comm_, MPI_STATUS_IGNORE);
    }
  }

  Form form_;
  bool in_turns_;  // Each message completes before the next one starts.
  MPI_Comm comm_;
  std::deque<Subarray> faces_;
  std::vector<Message> messages_;
  std::vector<MPI_Request> requests_;
};

}  // namespace

std::unique_ptr<Call> bind_messages(const Point& point, const Options& options,
                                    const Buffers& buffers, MPI_Comm comm, const Layout& layout) {
  return std::make_unique<MessageCall>(point, options, buffers, comm, layout);
}

}  // namespace rondo::bench
