// The ranks of a communicator, or of a persistent request, that share a node's memory.
#pragma once

#include "engine/agree/descriptor.h"
#include "engine/agree/survey.h"
#include "engine/team/links.h"
#include "net/channel.h"
#include "net/segment.h"

namespace rondo::engine {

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
    return net::Channel::bytes_for(ranks, descriptor_capacity(communicator_size));
  }

  Team(std::unique_ptr<net::Segment> segment, Roster roster)
      : segment_(std::move(segment)),
        roster_(std::move(roster)),
        channel_(segment_->data(), rank(), size(), descriptor_capacity(roster_.communicator_size)) {
  }

  const Roster& roster() const { return roster_; }
  int rank() const { return roster_.rank; }
  int size() const { return static_cast<int>(roster_.members.size()); }
  int member(int rank) const { return roster_.members[static_cast<size_t>(rank)]; }
  std::string name_of(int rank) const { return "rank " + std::to_string(member(rank)); }
  // If not, all that it concludes must be put to the whole communicator.
  bool is_whole() const { return size() == roster_.communicator_size; }

  net::Channel& channel() { return channel_; }
  Links& links() { return links_; }
  SurveyCache& surveys() { return surveys_; }

 private:
  std::unique_ptr<net::Segment> segment_;
  Roster roster_;
  net::Channel channel_;
  Links links_;
  SurveyCache surveys_;
};

}  // namespace rondo::engine
