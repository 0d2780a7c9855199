// A send from a device buffer that goes as a marker, and whose data follows by another way:
//
//   the receiver's kernel reads the buffer, or else windows of it that were packed into scratch;
//   failing that, a small message comes in notes, and any other as a stream.
#pragma once

#include "pml/gate.h"
#include "pml/outlet.h"
#include "pml/recycler.h"
#include "pml/stream.h"
#include "pml/transfer.h"

namespace rondo::pml {

// A message on the device, as the call has left it.
struct Outgoing {
  RondoMessage message;
  Buffer buffer;
  Gate gate = {};
  cuda::ScratchPool::Lease copy = {};  // if `buffer` is one
};

class AnnouncedSend final : public Transfer, public Recycled<AnnouncedSend> {
 public:
  // `outlet` is null for a far receiver.
  AnnouncedSend(MPI_Request its_request, Outgoing outgoing, Outlet* outlet);
  ~AnnouncedSend() override;

  // Throws Refused.
  void start(bool may_offer);
  void hear(const Reply& reply);
  bool advance(const Turn& turn) override;
  bool needs_driving() const override { return step_ != nullptr && !stream_ && outlet_ != nullptr; }

 private:
  // Returns whether the next step may follow at once.
  using Step = bool (AnnouncedSend::*)(const Turn&);

  struct Window {
    cuda::ScratchPool::Lease scratch;
    Offer offer;
    Work packing;
    bool is_offered = false;
  };

  bool offer_buffer(const Turn& turn);
  bool offer_windows(const Turn& turn);
  bool await_reply(const Turn& turn);
  bool send_in_notes(const Turn& turn);
  bool send_as_stream(const Turn& turn);

  bool go_to(Step step);
  bool give_up_offers();
  void fail(const std::exception& error);
  bool describe_buffer(Offer& offer);
  bool pack_window();
  void prove_context();
  bool post(Offer offer);
  bool withdraw();

  Outgoing out_;
  Outlet* outlet_;
  const uint64_t id_;
  const bool is_small_;
  Request marker_;
  Step step_ = &AnnouncedSend::await_reply;  // null at the end

  bool is_matched_ = false;
  bool has_offered_ = false;
  bool may_withdraw_ = false;
  std::optional<Clock::time_point> patience_ends_;
  uint64_t packed_ = 0;
  std::list<Window, Recycler<Window>> windows_;

  std::optional<HostMemory> host_copy_;
  std::optional<HostCopy> download_;
  std::optional<Stream> stream_;
};

}  // namespace rondo::pml
