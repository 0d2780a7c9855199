#include "engine/transport/connection.h"

namespace rondo::engine {
namespace {

// Ten seconds in all, which outlasts the retries of InfiniBand's reliable transport.
constexpr std::chrono::milliseconds kProbeRound(50);
constexpr unsigned kMostSilentRounds = 200;

constexpr size_t kAddressRow = net::Worker::kMostAddressWords;

}  // namespace

std::unique_ptr<Connection> Connection::to_strangers(CallState& state,
                                                     const std::vector<int>& peers) {
  std::vector<int> strangers;
  for (const int peer : peers) {
    if (state.communicator.cluster->endpoints.count(peer) == 0) strangers.push_back(peer);
  }
  return strangers.empty() ? nullptr : std::make_unique<Connection>(state, std::move(strangers));
}

template <class Work>
void Connection::try_or_break_down(const Work& work) {
  try {
    work();
  } catch (const std::runtime_error& trouble) {
    cluster_.breakdown = trouble.what();
    probe_.reset();
  }
}

// A lack of memory for the probe is no breakdown: the next call tries again.
Connection::Connection(CallState& state, std::vector<int> strangers)
    : state_(state), cluster_(*state.communicator.cluster), strangers_(std::move(strangers)) {
  try_or_break_down([&] {
    Network& network = Network::open(*state.residency.context());
    if (cluster_.spans_nodes()) network.require_better_than_staging();
    network_ = &network;
  });
  if (network_ != nullptr) probe_.emplace(state, *network_);
}

bool Connection::advance() {
  while (step_ != nullptr) {
    if (!(this->*step_)()) return false;
  }
  return true;
}

// A rank without UCX sends an empty address.
bool Connection::send_address() {
  if (network_ != nullptr) sent_ = network_->worker().address();
  received_.resize(strangers_.size() * kAddressRow);
  state_.communicator.peers.start_swap(strangers_, sent_, received_.data(), kAddressRow);
  step_ = &Connection::connect;
  return true;
}

bool Connection::connect() {
  if (!state_.communicator.peers.test()) return false;
  const std::vector<int> asked = std::exchange(strangers_, {});
  std::vector<Span<const uint64_t>> addresses;
  for (size_t i = 0; i < asked.size(); ++i) {
    cluster_.endpoints[asked[i]] = nullptr;
    if (network_ == nullptr || received_[i * kAddressRow] == 0) continue;
    strangers_.push_back(asked[i]);
    addresses.emplace_back(&received_[i * kAddressRow], kAddressRow);
    probe_->expect(asked[i]);
  }
  peers_left_ = strangers_.size();
  try_or_break_down([&] {
    for (size_t i = 0; i < strangers_.size(); ++i)
      cluster_.endpoints[strangers_[i]] = &network_->worker().connect(addresses[i]);
    if (probe_) probe_->start();
  });
  return start_round();
}

bool Connection::start_round() {
  end_of_round_ = Clock::now() + kProbeRound;
  step_ = strangers_.empty() ? nullptr : &Connection::await_end_of_round;
  return true;
}

void Connection::advance_probe() {
  if (!probe_) return;
  try_or_break_down([&] {
    const size_t left = probe_->advance();
    if (std::exchange(peers_left_, left) != left) silent_rounds_ = 0;
    if (left != 0 && silent_rounds_ > kMostSilentRounds) probe_->time_out();
  });
}

bool Connection::await_end_of_round() {
  advance_probe();
  const bool is_probing = probe_ && peers_left_ != 0;
  if (is_probing && Clock::now() < end_of_round_) return false;
  ++silent_rounds_;
  const Report if_over = probe_ ? kDone : kFailed;
  sent_.assign(1, is_probing ? kProbing : if_over);
  received_.assign(strangers_.size(), kProbing);
  state_.communicator.peers.start_swap(strangers_, sent_, received_.data(), 1);
  step_ = &Connection::read_reports;
  return true;
}

// Both ends see the same two reports, and so part after the same round. A rank that has heard of a
// failure gives up too, and leaves the telling to the one that had it.
bool Connection::read_reports() {
  advance_probe();
  if (!state_.communicator.peers.test()) return false;
  const std::vector<int> asked = std::exchange(strangers_, {});
  for (size_t i = 0; i < asked.size(); ++i) {
    if (sent_[0] == kFailed || received_[i] == kFailed) {
      cluster_.endpoints[asked[i]] = nullptr;
      probe_.reset();
    } else if (sent_[0] == kProbing || received_[i] == kProbing) {
      strangers_.push_back(asked[i]);
    }
  }
  return start_round();
}

}  // namespace rondo::engine
