#include "engine/transport/transfers.h"

#include "base/counters.h"
#include "base/random.h"

namespace rondo::engine {
namespace {

bool is_due(const std::vector<plan::Transfer>& transfers, uint32_t next, size_t stages_complete) {
  return next < transfers.size() && transfers[next].after_stages <= stages_complete;
}

}  // namespace

Transfers::Transfers(const CallState& state, const plan::Plan& plan, const std::vector<int>& peers)
    : state_(state),
      cluster_(*state.communicator.cluster),
      plan_(plan),
      peers_(peers),
      network_(Network::open(*state.residency.context())) {
  for (const int peer : peers) {
    const net::Endpoint* endpoint = cluster_.endpoints.at(peer);
    // The rank that had the trouble tells of it.
    if (endpoint == nullptr) throw NeedsFallback(Fallback::k_network, "");
    if (endpoint->failure == nullptr) continue;
    throw NeedsFallback(Fallback::k_network,
                        "there is no connection to rank " + std::to_string(peer));
  }
  buffer_ = network_.take(*state.residency.context(), plan.slots * plan.slot_bytes);
}

net::Tag tag_of_call(const CallState& state) {
  return scrambled(state.slot->team().roster().token + state.slot->number());
}

void Transfers::start() {
  if (!buffer_) throw Error(ErrorKind::kNetwork, "an earlier start of this request failed");
  receives_ = sends_ = {};
}

void Transfers::advance(size_t stages_complete) {
  constexpr unsigned kPollsPerCheck = 1024;
  std::optional<cuda::Scope> scope;
  if (network_.gpudirect()) scope.emplace(*state_.residency.context());
  start_due(stages_complete);
  network_.worker().progress();
  reap();
  if (++polls_ % kPollsPerCheck == 0) check_peers();
}

void Transfers::start_due(size_t stages_complete) {
  net::Worker& worker = network_.worker();
  const auto memory_of = [&](const plan::Transfer& transfer) {
    return buffer_->registration->part(transfer.slot * plan_.slot_bytes, transfer.bytes);
  };
  for (; is_due(plan_.receives, receives_.started, stages_complete); ++receives_.started) {
    const plan::Transfer& receive = plan_.receives[receives_.started];
    receives_.request(receives_.started) = worker.receive(tag_of(receive.peer), memory_of(receive));
  }
  for (; is_due(plan_.sends, sends_.started, stages_complete); ++sends_.started) {
    const plan::Transfer& send = plan_.sends[sends_.started];
    sends_.request(sends_.started) = worker.send(*cluster_.endpoints.at(send.peer),
                                                 tag_of(state_.communicator.rank), memory_of(send));
    counters.bytes_sent.add(send.bytes);
    if (buffer_->registration->is_gpudirect) counters.bytes_sent_gpudirect.add(send.bytes);
  }
}

void Transfers::reap() {
  while (receives_.complete < receives_.started &&
         net::Worker::test_receive(receives_.request(receives_.complete),
                                   plan_.receives[receives_.complete].bytes)) {
    ++receives_.complete;
  }
  while (sends_.complete < sends_.started &&
         net::Worker::test_send(sends_.request(sends_.complete))) {
    ++sends_.complete;
  }
}

// A receive is not tied to an endpoint, so it does not notice that its sender is gone.
void Transfers::check_peers() const {
  if (network_.worker().signalled(abort_tag())) {
    throw Error(ErrorKind::kNetwork, "the call failed on another node");
  }
  if (receives_.complete == receives_.started) return;
  const int peer = plan_.receives[receives_.complete].peer;
  if (const char* failure = cluster_.endpoints.at(peer)->failure) {
    throw Error(ErrorKind::kNetwork, "lost rank " + std::to_string(peer) + ": " + failure);
  }
}

void Transfers::abort() {
  net::Worker& worker = network_.worker();
  std::vector<net::Tag> tags{abort_tag()};
  for (const int peer : peers_) {
    worker.signal(*cluster_.endpoints.at(peer), abort_tag());
    tags.push_back(tag_of(peer));
  }
  std::vector<net::Request> requests;
  for (Queue* queue : {&receives_, &sends_}) {
    requests.insert(requests.end(), queue->requests.begin(), queue->requests.end());
    queue->requests = {};
  }
  network_.abandon(std::move(buffer_), requests, tags);
  cluster_.breakdown = "an earlier call failed";
}

}  // namespace rondo::engine
