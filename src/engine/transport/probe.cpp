#include "engine/transport/probe.h"

#include "engine/transport/transfers.h"

namespace rondo::engine {
namespace {

// So much that UCX sends it by rendezvous and over every rail.
constexpr size_t kProbeMessageBytes = size_t{256} << 10;

}  // namespace

EndpointProbe::EndpointProbe(const CallState& state, Network& network)
    : state_(state),
      network_(network),
      first_tag_(tag_of_call(state)),
      buffer_(network.take(*state.residency.context(), 2 * kProbeMessageBytes)) {}

EndpointProbe::~EndpointProbe() {
  if (!Network::exists()) return;
  std::vector<net::Tag> tags;
  std::vector<net::Request> requests;
  for (const Trip& trip : trips_) {
    if (trip.is_over) continue;
    tags.push_back(tag_of(trip.peer));
    requests.insert(requests.end(), {trip.receive, trip.send});
  }
  if (!tags.empty()) network_.abandon(std::move(buffer_), requests, tags);
}

// Nobody reads the messages, so all arrive in one place.
void EndpointProbe::start() {
  const auto scope = network_.scope_for_ucx();
  const net::Memory inbox = buffer_->registration->part(0, kProbeMessageBytes);
  const net::Memory outbox = buffer_->registration->part(kProbeMessageBytes, kProbeMessageBytes);
  for (Trip& trip : trips_) {
    try {
      trip.receive = network_.worker().receive(tag_of(trip.peer), inbox);
      trip.send =
          network_.worker().send(endpoint_of(trip), tag_of(state_.communicator.rank), outbox);
    } catch (const Error& error) {
      fail(trip, error.what());
    }
  }
}

size_t EndpointProbe::advance() {
  const auto scope = network_.scope_for_ucx();
  network_.worker().catch_up();
  size_t left = 0;
  for (Trip& trip : trips_) {
    if (trip.is_over) continue;
    if (const char* failure = endpoint_of(trip).failure) fail(trip, failure);
    try {
      trip.is_over = net::Worker::test_send(trip.send) &&
                     net::Worker::test_receive(trip.receive, kProbeMessageBytes);
    } catch (const Error& error) {
      fail(trip, error.what());
    }
    if (!trip.is_over) ++left;
  }
  return left;
}

void EndpointProbe::time_out() {
  constexpr const char* kCause = "a test message got no answer";
  const Trip* silent = &trips_.front();
  for (const Trip& trip : trips_) {
    if (trip.is_over) continue;
    endpoint_of(trip).failure = kCause;
    silent = &trip;
  }
  fail(*silent, kCause);
}

void EndpointProbe::fail(const Trip& trip, const std::string& cause) const {
  const Peers& peers = state_.communicator.peers;
  throw Error(ErrorKind::kNetwork,
              "rank " + std::to_string(peers.mpi_rank(state_.communicator.rank)) +
                  " does not reach rank " + std::to_string(peers.mpi_rank(trip.peer)) + ": " +
                  cause + "; it has " + network_.worker().context().describe_devices());
}

}  // namespace rondo::engine
