#include "coll/island.h"

#include <algorithm>
#include <set>

#include "coll/status.h"

namespace rondo::coll {

Island::Island(const RondoCommunicatorInfo& info, const Neighbors& neighbors)
    : handle_(info.handle) {
  std::set<int> adjacent;
  for (const Edge& edge : neighbors.sources) adjacent.insert(edge.peer);
  for (const Edge& edge : neighbors.destinations) adjacent.insert(edge.peer);
  adjacent.erase(MPI_PROC_NULL);
  const std::vector<int> peers(adjacent.begin(), adjacent.end());

  // A bit for each rank spreads one edge a round, and no path is longer than the communicator.
  constexpr unsigned kBits = 64;
  const auto rank = static_cast<unsigned>(info.rank);
  const auto size = static_cast<unsigned>(info.size);
  std::vector<uint64_t> known(divide_up(size, kBits));
  known[rank / kBits] = uint64_t{1} << rank % kBits;
  for (unsigned round = 1; round < size; ++round) merge_with(peers, known);
  for (unsigned other = 0; other < size; ++other) {
    if ((known[other / kBits] >> other % kBits & 1) != 0)
      members_.push_back(static_cast<int>(other));
  }
  communicator_.peers = this;
  communicator_.rank = index_of(info.rank);
  communicator_.size = this->size();
}

int Island::index_of(int rank) const {
  return static_cast<int>(std::lower_bound(members_.begin(), members_.end(), rank) -
                          members_.begin());
}

void Island::start_or(Span<uint64_t> words, bool /*blocking*/) { merge_with(members_, words); }

void Island::merge_with(const std::vector<int>& peers, Span<uint64_t> words) const {
  std::vector<uint64_t> theirs(peers.size() * words.size());
  check(rondo_swap_words(handle_, peers.data(), static_cast<int>(peers.size()), words.data(),
                         theirs.data(), static_cast<int>(words.size())));
  for (size_t i = 0; i < theirs.size(); ++i) words[i % words.size()] |= theirs[i];
}

}  // namespace rondo::coll
