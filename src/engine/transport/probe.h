// Sends one message to each of some peers and receives one from each, as a call would. UCX connects
// lazily, so nothing less shows that a port leads anywhere.
#pragma once

#include "engine/call_state.h"
#include "engine/transport/network.h"

namespace rondo::engine {

class EndpointProbe {
 public:
  // Throws NeedsFallback.
  EndpointProbe(const CallState& state, Network& network);
  // Gives up what has not ended.
  ~EndpointProbe();
  EndpointProbe(const EndpointProbe&) = delete;
  EndpointProbe& operator=(const EndpointProbe&) = delete;

  // Due for each peer that may send its message, before anything can fail.
  void expect(int peer) { trips_.push_back({peer}); }

  // These throw Error. The cluster must have the peers' endpoints.
  void start();
  // Returns how many peers it has yet to reach or to hear from.
  size_t advance();
  // Marks the endpoints of those peers as failed, so that no other communicator waits for them.
  [[noreturn]] void time_out();

 private:
  struct Trip {
    int peer;
    net::Request receive = nullptr;
    net::Request send = nullptr;
    bool is_over = false;
  };

  net::Tag tag_of(int sender) const { return first_tag_ - 1 - static_cast<net::Tag>(sender); }
  net::Endpoint& endpoint_of(const Trip& trip) const {
    return *state_.communicator.cluster->endpoints.at(trip.peer);
  }
  [[noreturn]] void fail(const Trip& trip, const std::string& cause) const;

  const CallState& state_;
  Network& network_;
  net::Tag first_tag_;
  cuda::Bounce buffer_;
  std::vector<Trip> trips_;
};

}  // namespace rondo::engine
