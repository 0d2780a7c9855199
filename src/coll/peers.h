// The ranks of a communicator, or some of them, as the engine reaches them through Open MPI.
//
// Exchanges are made of point-to-point messages. Open MPI's own collectives would not do: a
// blocking one never meets a nonblocking one, and coll/han first makes communicators of its own.
#pragma once

#include "coll/requests.h"
#include "engine/call.h"

namespace rondo::coll {

class Group final : public engine::Peers {
 public:
  Group(RondoModule* module, const RondoCommunicatorInfo& info) : Group(module, info, 0) {}
  // Its exchanges have a tag of their own, unless that is 0.
  Group(RondoModule* module, const RondoCommunicatorInfo& info, int tag)
      : module_(module), handle_(info.handle), rank_(info.rank), size_(info.size), tag_(tag) {}

  // From here on, ranks are indices into `members`, which ascend and include this one.
  void narrow_to(std::vector<int> members);
  Span<const int> members() const { return members_; }
  int index_of(int mpi_rank) const;

  // A rank's word may be combined in more than once, as is harmless for or, min and max.
  using Combine = uint64_t (*)(uint64_t, uint64_t);
  void start_combining(Span<uint64_t> words, Combine combine);
  void start_or(Span<uint64_t> words) override;
  void start_swap(Span<const int> ranks, Span<const uint64_t> mine, uint64_t* theirs,
                  size_t row) override;
  bool test() override;
  void signal(int rank, engine::Signal signal) override;
  int take_signal(engine::Signal signal) override;
  std::string name() const override;
  bool has_rondo(int rank) const override { return rondo_has_posted(handle_, mpi_rank(rank)); }
  int mpi_rank(int rank) const override {
    return members_.empty() ? rank : members_[static_cast<size_t>(rank)];
  }

 private:
  RondoEnvelope envelope(int rank, RondoChannel channel = kRondoWords) const {
    return {handle_, mpi_rank(rank), tag_ != 0 ? tag_ : rondo_tag_of(module_, channel)};
  }
  void start_round();

  RondoModule* module_;
  MPI_Comm handle_;
  int rank_;
  int size_;
  int tag_;
  std::vector<int> members_;  // empty for all
  Requests pending_;

  Span<uint64_t> words_;  // empty unless they are being combined
  Combine combine_ = nullptr;
  std::vector<uint64_t> received_;
  int distance_ = 0;
};

}  // namespace rondo::coll
