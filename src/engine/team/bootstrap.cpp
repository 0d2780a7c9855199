#include "engine/team/bootstrap.h"

#include <cstring>

#include "base/random.h"
#include "base/test_switches.h"
#include "engine/agree/status.h"
#include "net/host.h"

namespace rondo::engine {
namespace {

constexpr size_t kAddressWords = sizeof(net::SegmentAddress) / sizeof(uint64_t);

}  // namespace

std::shared_ptr<Team> Bootstrap::advance() {
  while (!team_ && communicator_.peers.test()) (this->*step_)();
  return team_;
}

void Bootstrap::exchange(Step next) {
  step_ = next;
  communicator_.peers.start_or(words_);
}

void Bootstrap::name_host() {
  if (communicator_.cluster) return create_segment();
  const int part = pretended_node(communicator_.peers.mpi_rank(communicator_.rank));
  words_.assign(static_cast<size_t>(communicator_.size), 0);
  words_[static_cast<size_t>(communicator_.rank)] =
      rondo::digest_of({net::host_digest(), static_cast<uint64_t>(part)});
  exchange(&Bootstrap::map_nodes);
}

void Bootstrap::map_nodes() {
  std::unordered_map<uint64_t, int> node_of_host;
  std::vector<int> node_of_rank;
  for (const uint64_t host : words_) {
    node_of_rank.push_back(node_of_host.emplace(host, node_of_host.size()).first->second);
  }
  communicator_.cluster = std::make_unique<Cluster>(node_of_rank);
  create_segment();
}

// The team's token comes first, then each node's address.
size_t Bootstrap::address_index() const {
  return 1 + kAddressWords * static_cast<size_t>(nodes().node_of(communicator_.rank));
}

void Bootstrap::create_segment() {
  words_.assign(1 + kAddressWords * static_cast<size_t>(nodes().nodes()), 0);
  if (communicator_.rank == 0) words_[0] = random_token();
  try {
    if (communicator_.rank == members()[0] && members().size() > 1) {
      segment_ = std::make_unique<net::Segment>(segment_bytes());
      std::memcpy(&words_[address_index()], &segment_->address(), sizeof(net::SegmentAddress));
    }
  } catch (const NeedsFallback& trouble) {
    trouble_ = trouble.what();
  }
  exchange(&Bootstrap::attach_segment);
}

void Bootstrap::attach_segment() {
  token_ = words_[0];
  net::SegmentAddress address{};
  std::memcpy(&address, &words_[address_index()], sizeof(address));
  try {
    if (communicator_.rank != members()[0] && address.lender != 0) {
      segment_ = std::make_unique<net::Segment>(address, segment_bytes());
    }
  } catch (const NeedsFallback& trouble) {
    trouble_ = trouble.what();
  }
  words_.assign(1, trouble_.empty() ? 0 : bit_of_rank(communicator_.rank));
  exchange(&Bootstrap::conclude);
}

void Bootstrap::conclude() {
  const uint64_t failures = words_[0];
  const int rank = communicator_.rank;
  Roster roster{{rank}, 0, communicator_.size, token_, failures != 0};
  if (!trouble_.empty() && is_first_among(rank, failures))
    notice(Fallback::k_shared_memory, trouble_);
  if (roster.solitary || !segment_) {
    segment_ = std::make_unique<net::Segment>(net::Segment::Private(),
                                              Team::bytes_for(1, communicator_.size));
  } else {
    segment_->close_to_newcomers();
    roster.members.assign(members().begin(), members().end());
    roster.rank = static_cast<int>(nodes().index_of(rank));
  }
  team_ = std::make_shared<Team>(std::move(segment_), std::move(roster));
  counters.teams.add();
  if (verbose(1) && rank == 0 && communicator_.size > 1) {
    say("set up " + std::to_string(communicator_.size) + " ranks on " +
        std::to_string(nodes().nodes()) + (nodes().nodes() == 1 ? " node" : " nodes"));
  }
}

}  // namespace rondo::engine
