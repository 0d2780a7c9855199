#include "coll/peers.h"

#include <algorithm>

namespace rondo::coll {
namespace {

RondoChannel channel_of(engine::Signal signal) {
  switch (signal) {
    case engine::Signal::kRollCall: return kRondoRollCall;
    case engine::Signal::kPresent: return kRondoPresent;
    case engine::Signal::kFailure: break;
  }
  return kRondoFailure;
}

}  // namespace

void Group::narrow_to(std::vector<int> members) {
  members_ = std::move(members);
  rank_ = index_of(rank_);
  size_ = static_cast<int>(members_.size());
}

int Group::index_of(int mpi_rank) const {
  if (members_.empty()) return mpi_rank;
  return static_cast<int>(std::lower_bound(members_.begin(), members_.end(), mpi_rank) -
                          members_.begin());
}

void Group::start_or(Span<uint64_t> words) {
  start_combining(words, [](uint64_t a, uint64_t b) { return a | b; });
}

void Group::start_combining(Span<uint64_t> words, Combine combine) {
  if (size_ == 1) return;
  combine_ = combine;
  words_ = words;
  received_.resize(words.size());
  distance_ = 1;
  start_round();
}

// After the round at each distance, a rank has the words of that many more. Partners that send to
// each other need half the connections, but only a power of two can be paired off.
void Group::start_round() {
  const bool paired = (size_ & (size_ - 1)) == 0;
  const int from = paired ? rank_ ^ distance_ : (rank_ + size_ - distance_) % size_;
  const int to = paired ? from : (rank_ + distance_) % size_;
  pending_.receive(envelope(from), received_.data(), received_.size(), MPI_UINT64_T);
  pending_.send(envelope(to), words_.data(), words_.size(), MPI_UINT64_T);
}

void Group::start_swap(Span<const int> ranks, Span<const uint64_t> mine, uint64_t* theirs,
                       size_t row) {
  for (size_t i = 0; i < ranks.size(); ++i) {
    pending_.receive(envelope(ranks[i]), theirs + i * row, row, MPI_UINT64_T);
    pending_.send(envelope(ranks[i]), mine.data(), mine.size(), MPI_UINT64_T);
  }
}

bool Group::test() {
  while (pending_.test()) {
    if (words_.empty()) return true;
    for (size_t i = 0; i < words_.size(); ++i) words_[i] = combine_(words_[i], received_[i]);
    distance_ *= 2;
    if (distance_ < size_) {
      start_round();
    } else {
      words_ = {};
    }
  }
  // Open MPI ends a message on such a communicator only when someone waits for it.
  mpi::check(rondo_fault_of(handle_));
  return false;
}

void Group::signal(int rank, engine::Signal signal) {
  rondo_signal(envelope(rank, channel_of(signal)));
}

int Group::take_signal(engine::Signal signal) {
  while (true) {
    const int sender = rondo_take_signal(handle_, rondo_tag_of(module_, channel_of(signal)));
    if (sender < 0) return -1;
    const int rank = index_of(sender);
    if (rank < size_ && mpi_rank(rank) == sender) return rank;
  }
}

std::string Group::name() const {
  char name[MPI_MAX_OBJECT_NAME] = "";
  int length = 0;
  PMPI_Comm_get_name(handle_, name, &length);
  return length != 0 ? name : "a communicator of " + std::to_string(size_) + " ranks";
}

}  // namespace rondo::coll
