#include "coll/subgraph.h"

#include <set>

namespace rondo::coll {

Subgraph::Subgraph(RondoModule* module, const RondoCommunicatorInfo& info,
                   const mpi::Neighbors& neighbors)
    : group_(module, info) {
  std::set<int> adjacent;
  for (const mpi::Edge& edge : neighbors.sources) adjacent.insert(edge.peer);
  for (const mpi::Edge& edge : neighbors.destinations) adjacent.insert(edge.peer);
  adjacent.erase(MPI_PROC_NULL);
  std::vector<int> peers(adjacent.begin(), adjacent.end());

  // A bit for each rank spreads one edge a round. A round that brings none has found them all; the
  // rank then says so in the last word, and that round is the last on its edges.
  constexpr unsigned kBits = 64;
  const auto rank = static_cast<unsigned>(info.rank);
  const auto size = static_cast<unsigned>(info.size);
  std::vector<uint64_t> known(divide_up(size, kBits) + 1);
  known[rank / kBits] = uint64_t{1} << rank % kBits;
  while (!peers.empty()) {
    const std::vector<uint64_t> sent = known;
    const std::vector<uint64_t> theirs = swap_with(peers, sent);
    std::vector<int> remaining;
    for (size_t peer = 0; peer < peers.size(); ++peer) {
      const uint64_t* const row = &theirs[peer * known.size()];
      for (size_t word = 0; word < known.size(); ++word) known[word] |= row[word];
      if (sent.back() == 0 && row[known.size() - 1] == 0) remaining.push_back(peers[peer]);
    }
    if (known == sent) known.back() = 1;
    peers = std::move(remaining);
  }
  std::vector<int> members;
  for (unsigned other = 0; other < size; ++other) {
    if ((known[other / kBits] >> other % kBits & 1) == 0) continue;
    members.push_back(static_cast<int>(other));
  }
  group_.narrow_to(std::move(members));
  communicator_.emplace(group_, group_.index_of(info.rank),
                        static_cast<int>(group_.members().size()));
}

std::vector<uint64_t> Subgraph::swap_with(const std::vector<int>& peers,
                                          Span<const uint64_t> words) {
  std::vector<uint64_t> theirs(peers.size() * words.size());
  group_.start_swap(peers, words, theirs.data(), words.size());
  while (!group_.test()) rondo_drive_progress();
  return theirs;
}

}  // namespace rondo::coll
