// The scripts of calls on a stream. The ranks do not meet for such a call, so each plans it from
// its own arguments, and may let only what all ranks share decide how they deal with each other.
#pragma once

#include <map>

#include "engine/call.h"
#include "plan/exchange_script.h"

namespace rondo::engine {

class StreamPlans {
 public:
  struct Launches {
    Algorithm algorithm = Algorithm::kDirect;
    std::vector<plan::Scripts> scripts = {};
  };

  // In `topology`, each rank is a GPU of its own.
  StreamPlans(int rank, plan::Topology topology, plan::Preferences preferences, plan::Room room,
              plan::Routes neighbors);

  // Null, on all ranks, if no script can serve the call. It is valid until the next. Throws Error.
  const Launches* of(const Call& call);

 private:
  // All that a call's scripts follow from, beside what the constructor was given.
  struct Key {
    Collective collective;
    int root;
    bool in_place;
    std::vector<uint64_t> sizes;  // of this rank's inputs, and then of its outputs

    bool operator<(const Key& other) const {
      return std::tie(collective, root, in_place, sizes) <
             std::tie(other.collective, other.root, other.in_place, other.sizes);
    }
  };

  std::optional<Launches> work_out(const Call& call) const;
  std::optional<Launches> lower_for_all_ranks(const Call& call) const;
  Launches exchange(const Call& call) const;

  int rank_;
  plan::Topology topology_;
  plan::Preferences preferences_;
  plan::Room room_;
  plan::Routes everyone_;
  plan::Routes neighbors_;
  std::map<Key, std::optional<Launches>> known_;
};

}  // namespace rondo::engine
