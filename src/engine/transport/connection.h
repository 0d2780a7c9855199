// Connects this rank over UCX to the peers of its plan that it has not met. They swap addresses
// through Open MPI.
#pragma once

#include "engine/exec/backend.h"

namespace rondo::engine {

class Connection final : public SetUp {
 public:
  // Null if it has met them all.
  static std::unique_ptr<Connection> to_strangers(CallState& state, const std::vector<int>& peers);

  Connection(CallState& state, std::vector<int> strangers)
      : state_(state), strangers_(std::move(strangers)) {}
  bool advance() override;

 private:
  template <class Step>
  void with_worker(const Step& step);

  CallState& state_;
  std::vector<int> strangers_;
  std::vector<uint64_t> own_address_;
  std::vector<uint64_t> addresses_;
};

}  // namespace rondo::engine
