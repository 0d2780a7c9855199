// Sets up a team, through Open MPI. The ranks find their nodes by host name, and then share memory
// on all nodes or on none.
#pragma once

#include "engine/communicator.h"

namespace rondo::engine {

class Bootstrap {
 public:
  explicit Bootstrap(Communicator& communicator) : communicator_(communicator) {}

  // Null until it is over. It calls Open MPI, and throws Error.
  std::shared_ptr<Team> advance();

 private:
  // Each runs when the last exchange is over, and starts the next.
  using Step = void (Bootstrap::*)();

  void name_host();
  void map_nodes();
  void create_segment();
  void attach_segment();
  void conclude();
  void exchange(Step next);

  const plan::NodeMap& nodes() const { return communicator_.cluster->nodes(); }
  Span<const int> members() const { return nodes().ranks_on(nodes().node_of(communicator_.rank)); }
  size_t segment_bytes() const {
    return Team::bytes_for(static_cast<int>(members().size()), communicator_.size);
  }
  size_t address_index() const;

  Communicator& communicator_;
  Step step_ = &Bootstrap::name_host;
  std::vector<uint64_t> words_;
  uint64_t token_ = 0;
  std::string trouble_;
  std::unique_ptr<net::Segment> segment_;
  std::shared_ptr<Team> team_;
};

}  // namespace rondo::engine
