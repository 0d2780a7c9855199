#include "engine/founding.h"

#include <cstring>

#include "base/log.h"
#include "base/random.h"
#include "base/test_switches.h"
#include "engine/rank_bits.h"
#include "net/host.h"

namespace rondo::engine {
namespace {

constexpr size_t kAddressWords = sizeof(net::SegmentAddress) / sizeof(uint64_t);

}  // namespace

void Founding::start(Communicator& communicator, const Signature& call, bool saw_device) {
  communicator_ = &communicator;
  call_ = call;
  trouble_.clear();
  const uint64_t digest = Inquest::digest(communicator, call);
  words_ = {saw_device ? 1U : 0U, digest, ~digest};
  exchange(Round::kDevice);
}

bool Founding::advance() {
  while (communicator_->peers->test()) {
    switch (round_) {
      case Round::kDevice:
        if ((words_[kDigest] & words_[kInverse]) != 0) {
          round_ = Round::kInquest;
          inquest_.start(*communicator_, call_);
        } else if (words_[kSawDevice] != 0) {
          name_host();
        } else {
          return true;
        }
        break;
      case Round::kInquest: inquest_.go_on(); break;
      case Round::kNodes: map_nodes(); break;
      case Round::kAddresses: attach(); break;
      case Round::kFailures: conclude(); return true;
    }
  }
  return false;
}

void Founding::exchange(Round round) {
  round_ = round;
  communicator_->peers->start_or(words_);
}

void Founding::name_host() {
  if (communicator_->cluster) return create();
  const int rank = communicator_->peers->mpi_rank(communicator_->rank);
  const int part = pretended_node(rank);
  words_.assign(static_cast<size_t>(communicator_->size), 0);
  words_[static_cast<size_t>(communicator_->rank)] =
      rondo::digest_of({net::host_digest(), static_cast<uint64_t>(part)});
  exchange(Round::kNodes);
}

void Founding::map_nodes() {
  std::unordered_map<uint64_t, int> node_of_host;
  std::vector<int> node_of_rank;
  for (const uint64_t host : words_) {
    node_of_rank.push_back(node_of_host.emplace(host, node_of_host.size()).first->second);
  }
  communicator_->cluster = std::make_unique<Cluster>(communicator_->rank, node_of_rank);
  create();
}

// The team's token comes first, then each node's address.
size_t Founding::address_index() const {
  return 1 + kAddressWords * static_cast<size_t>(nodes().node_of(communicator_->rank));
}

void Founding::create() {
  words_.assign(1 + kAddressWords * static_cast<size_t>(nodes().nodes()), 0);
  if (communicator_->rank == 0) words_[0] = random_token();
  try {
    if (communicator_->rank == members()[0]) {
      segment_ = std::make_unique<net::Segment>(segment_bytes());
      std::memcpy(&words_[address_index()], &segment_->address(), sizeof(net::SegmentAddress));
    }
  } catch (const Declined& declined) {
    trouble_ = declined.what();
  }
  exchange(Round::kAddresses);
}

void Founding::attach() {
  token_ = words_[0];
  net::SegmentAddress address{};
  std::memcpy(&address, &words_[address_index()], sizeof(address));
  try {
    if (communicator_->rank != members()[0] && address.process != 0) {
      segment_ = std::make_unique<net::Segment>(address, segment_bytes());
    }
  } catch (const Declined& declined) {
    trouble_ = declined.what();
  }
  words_.assign(1, trouble_.empty() ? 0 : bit_of_rank(communicator_->rank));
  exchange(Round::kFailures);
}

void Founding::conclude() {
  const uint64_t failures = words_[0];
  const int rank = communicator_->rank;
  Roster roster{{rank}, 0, communicator_->size, token_, failures != 0};
  if (roster.solitary) {
    segment_ = std::make_unique<net::Segment>(net::Segment::Private(),
                                              Team::bytes_for(1, communicator_->size));
    const bool first_to_fail = !trouble_.empty() && is_first_among(rank, failures);
    if (first_to_fail) notice(Fallback::k_shared_memory, trouble_);
  } else {
    segment_->close_to_newcomers();
    roster.members.assign(members().begin(), members().end());
    roster.rank = static_cast<int>(nodes().index_of(rank));
  }
  team_ = std::make_unique<Team>(std::move(segment_), std::move(roster));
  if (verbose(1) && rank == 0) {
    say("set up " + std::to_string(communicator_->size) + " ranks on " +
        std::to_string(nodes().nodes()) + (nodes().nodes() == 1 ? " node" : " nodes"));
  }
}

}  // namespace rondo::engine
