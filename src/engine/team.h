// The ranks of a communicator, or of a persistent request, that share a node's memory. Every rank
// reads the same messages with the same code, and so comes to the same conclusion.
#pragma once

#include "engine/links.h"
#include "engine/message.h"
#include "engine/plan_cache.h"
#include "net/channel.h"
#include "net/segment.h"
#include "plan/topology.h"

namespace rondo::engine {

struct Census {
  bool device_now = false;
  bool device_lately = false;           // in this call or in dormant ones since the last ask
  Fallback obstacle = Fallback::kNone;  // to kernels
  int obstructing_rank = -1;            // if a rank reported it
};

struct Roster {
  std::vector<int> members;  // their ranks in the communicator
  int rank;                  // this one's among them
  int communicator_size;
  uint64_t token;  // the same on every node, and on no other team
  bool solitary;   // every rank is a team of its own, for lack of shared memory
};

class Team {
 public:
  static size_t bytes_for(int ranks, int communicator_size) {
    return net::Channel::bytes_for(ranks, message_capacity(communicator_size)) +
           net::Channel::bytes_for(ranks, sizeof(Card));
  }

  Team(std::unique_ptr<net::Segment> segment, Roster roster);

  const Roster& roster() const { return roster_; }
  // If not, all that it concludes must be put to the whole communicator.
  bool is_whole() const { return ranks_ == roster_.communicator_size; }
  int rank() const { return rank_; }
  int size() const { return ranks_; }
  net::Channel& channel() { return channel_; }
  net::Channel& cards() { return cards_; }
  Links& links() { return links_; }
  PlanCache& plans() { return plans_; }
  Message message(int rank, net::Sequence call) const {
    return Message(channel_.message(rank, call));
  }

  // Throws Error if the ranks disagree about the call, or one of them cannot make it.
  Census count(net::Sequence call) const;
  // Updates topology() and shape() for a call with no obstacle. Calls come here in order.
  void survey(net::Sequence call);
  const plan::Topology& topology() const { return topology_; }
  const plan::CallShape& shape() const { return shape_; }

  // Keeps plans off a link that failed, for a while. The launcher of `gpu` knows the trouble.
  void cut(int gpu, int other, net::Sequence call, const std::string& trouble);
  // Has one rank tell the user that cuts cost speed.
  void tell_of_cuts() const;
  // Whether this rank launched for the last call, or there has been none.
  bool tends_to_launch() const { return topology_.gpus() == 0 || topology_.launches(rank_); }
  // Rank 0 launches whenever it has device data.
  bool tends_to_launch_alone() const {
    return rank_ == 0 && is_whole() && topology_.gpus() == 1 && topology_.launches(0);
  }

  std::string name_of(int rank) const {
    return "rank " + std::to_string(roster_.members[static_cast<size_t>(rank)]);
  }
  // How many ranks have their buffers of a surveyed call on another GPU than `gpu`.
  int ranks_elsewhere(const cuda::GpuId& gpu, net::Sequence call) const;

 private:
  std::unique_ptr<net::Segment> segment_;
  Roster roster_;
  int rank_;
  int ranks_;
  size_t capacity_;
  net::Channel channel_;
  net::Channel cards_;
  Links links_;
  PlanCache plans_;
  plan::Topology topology_;
  plan::CallShape shape_;
  std::vector<int> gpu_of_rank_;
  bool ever_cut_ = false;
  std::string first_cut_;  // on the rank that found it
};

}  // namespace rondo::engine
