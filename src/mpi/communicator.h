// What reading a call's arguments needs to know of its communicator.
#pragma once

#include <optional>

#include "mpi/arguments.h"
#include "mpi/neighbors.h"

namespace rondo::mpi {

class Communicator {
 public:
  explicit Communicator(const RondoCommunicatorInfo& info) : info_(info) {}

  const RondoCommunicatorInfo& info() const { return info_; }
  // A topology is attached after the communicator is made, so this waits for its first use.
  const Neighbors& neighbors() {
    if (!neighbors_) neighbors_.emplace(info_.handle);
    return *neighbors_;
  }

 private:
  RondoCommunicatorInfo info_;
  std::optional<Neighbors> neighbors_;
};

}  // namespace rondo::mpi
