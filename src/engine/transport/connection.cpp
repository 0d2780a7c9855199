#include "engine/transport/connection.h"

#include "engine/transport/network.h"

namespace rondo::engine {

std::unique_ptr<Connection> Connection::to_strangers(CallState& state,
                                                     const std::vector<int>& peers) {
  std::vector<int> strangers;
  for (const int peer : peers) {
    if (state.communicator.cluster->endpoints.count(peer) == 0) strangers.push_back(peer);
  }
  return strangers.empty() ? nullptr : std::make_unique<Connection>(state, std::move(strangers));
}

template <class Step>
void Connection::with_worker(const Step& step) {
  std::string& breakdown = state_.communicator.cluster->breakdown;
  try {
    if (breakdown.empty()) step(Network::open(*state_.residency.context()).worker());
  } catch (const std::runtime_error& trouble) {
    breakdown = trouble.what();
  }
}

// A rank without UCX sends an empty address.
bool Connection::advance() {
  constexpr size_t kRow = net::Worker::kMostAddressWords;
  Peers& peers = state_.communicator.peers;
  if (addresses_.empty()) {
    with_worker([&](net::Worker& worker) { own_address_ = worker.address(); });
    addresses_.resize(strangers_.size() * kRow);
    peers.start_swap(strangers_, own_address_, addresses_.data(), kRow);
  }
  if (!peers.test()) return false;
  for (size_t i = 0; i < strangers_.size(); ++i) {
    const Span<const uint64_t> address(&addresses_[i * kRow], kRow);
    net::Endpoint*& endpoint = state_.communicator.cluster->endpoints[strangers_[i]];
    if (address[0] != 0) with_worker([&](net::Worker& own) { endpoint = &own.connect(address); });
  }
  return true;
}

}  // namespace rondo::engine
