// A receive that has a device buffer, or that has been matched by a marker.
#pragma once

#include "pml/arrival.h"
#include "pml/gate.h"
#include "pml/stream.h"
#include "pml/transfer.h"

namespace rondo::pml {

class Receive final : public Transfer, public Recycled<Receive> {
 public:
  Receive(MPI_Request its_request, const RondoMessage& message, Buffer buffer);

  // For a device buffer: what to post to the PML beneath, where a plain message will land.
  RondoMessage prepare_landing();

  // One of these two is due before advance(). The first returns false if nothing is left to do.
  bool land(const RondoOutcome& plain);
  void pair(std::shared_ptr<Arrival> arrival, int source);
  // Due after pair(), once the PML beneath has matched the marker.
  void confirm() { is_confirmed_ = true; }

  bool advance(const Turn& turn) override;
  bool needs_driving() const override { return step_ != nullptr && !stream_; }

 private:
  // Returns whether the next step may follow at once.
  using Step = bool (Receive::*)(const Turn&);

  struct Pull {
    cuda::Mapping mapping;
    Work work;
  };

  bool check_room(const Turn& turn);
  bool unpack_landing(const Turn& turn);
  bool take_offers(const Turn& turn);
  bool ask_for_host(const Turn& turn);
  bool await_notes(const Turn& turn);
  bool upload(const Turn& turn);
  bool take_stream(const Turn& turn);

  bool go_to(Step step);
  bool refuse(Answer answer);
  bool pull(const Offer& offer);
  kernels::Cursor source_of(const Offer& offer, cuda::Mapping& mapping) const;
  void reply(Reply reply);

  RondoMessage message_;
  Buffer buffer_;
  Gate gate_;
  std::optional<Mover::Expected> expected_;
  std::optional<HostMemory> host_landing_;
  cuda::ScratchPool::Lease device_landing_;

  Step step_ = &Receive::check_room;  // null at the end
  uint64_t wanted_ = 0;               // as much of the message as there is room for
  bool is_confirmed_ = false;

  std::shared_ptr<Arrival> arrival_;
  bool owes_reply_ = false;
  Answer refusal_ = Answer::kThroughHost;
  uint64_t pulled_ = 0;
  ShortList<Pull> pulls_;
  std::optional<HostCopy> upload_;
  std::unique_ptr<Lane> lane_;
  std::optional<Stream> stream_;
};

}  // namespace rondo::pml
