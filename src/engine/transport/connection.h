// Connects this rank over UCX to the peers of its plan that it has not met. They swap addresses
// through Open MPI, and then probe their endpoints.
//
// The probe goes in rounds, after each of which the two ends tell each other, through Open MPI, how
// far they are. So one hears at once of the other's failure. And since time is counted in rounds, a
// peer that computes in the middle of a nonblocking call is not taken for unreachable.
#pragma once

#include "engine/exec/backend.h"
#include "engine/transport/probe.h"

namespace rondo::engine {

class Connection final : public SetUp {
 public:
  // Null if it has met them all. Throws NeedsFallback.
  static std::unique_ptr<Connection> to_strangers(CallState& state, const std::vector<int>& peers);

  Connection(CallState& state, std::vector<int> strangers);
  bool advance() override;

 private:
  // Returns whether it moved on.
  using Step = bool (Connection::*)();
  enum Report : uint64_t { kProbing, kDone, kFailed };

  bool send_address();
  bool connect();
  bool await_end_of_round();
  bool read_reports();
  bool start_round();
  void advance_probe();
  template <class Work>
  void try_or_break_down(const Work& work);

  CallState& state_;
  Cluster& cluster_;
  Step step_ = &Connection::send_address;  // null when it is over
  std::vector<int> strangers_;             // with whom it is not over
  Network* network_ = nullptr;             // null if this rank does without UCX
  std::optional<EndpointProbe> probe_;     // none once it has failed
  std::vector<uint64_t> sent_;
  std::vector<uint64_t> received_;
  size_t peers_left_ = 0;
  unsigned silent_rounds_ = 0;
  Clock::time_point end_of_round_;
};

}  // namespace rondo::engine
