// The ask of ranks that have no team yet, through Open MPI. If any of them has seen a device
// buffer, further rounds find the nodes, and set up shared memory on all of them or on none.
#pragma once

#include "engine/inquest.h"

namespace rondo::engine {

class Founding {
 public:
  void start(Communicator& communicator, const Signature& call, bool saw_device);
  // True when it is over. Throws Error.
  bool advance();

  // Null if no team is needed.
  std::unique_ptr<Team> take_team() { return std::move(team_); }

 private:
  enum class Round { kDevice, kNodes, kAddresses, kFailures, kInquest };
  enum Word : size_t { kSawDevice, kDigest, kInverse };

  void exchange(Round round);
  void name_host();
  void map_nodes();
  void create();
  void attach();
  void conclude();
  const plan::NodeMap& nodes() const { return communicator_->cluster->nodes(false); }
  Span<const int> members() const { return nodes().ranks_on(nodes().node_of(communicator_->rank)); }
  size_t segment_bytes() const {
    return Team::bytes_for(static_cast<int>(members().size()), communicator_->size);
  }
  size_t address_index() const;

  Communicator* communicator_ = nullptr;
  Signature call_;
  Inquest inquest_;
  Round round_ = Round::kDevice;
  std::vector<uint64_t> words_;
  uint64_t token_ = 0;
  std::string trouble_;
  std::unique_ptr<net::Segment> segment_;
  std::unique_ptr<Team> team_;
};

}  // namespace rondo::engine
