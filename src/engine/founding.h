// The ask of ranks that have no team yet, through Open MPI's own Allreduce. If any of them has seen
// a device buffer, two more rounds set up shared memory on all of them or on none.
#pragma once

#include "engine/team.h"

namespace rondo::engine {

class Founding {
 public:
  void start(Peers& peers, int rank, int ranks, bool saw_device, bool blocking);
  // True when it is over. Throws Error.
  bool advance();

  bool device_anywhere() const { return device_anywhere_; }
  // Null if no team was needed or none could be had.
  std::unique_ptr<Team> take_team() { return std::move(team_); }

 private:
  enum class Round { kDevice, kAddress, kFailures };

  void exchange(Round round, const net::SegmentAddress& contribution);
  void create();
  void attach();
  void conclude();

  Peers* peers_ = nullptr;
  int rank_ = 0;
  int ranks_ = 0;
  bool blocking_ = false;
  Round round_ = Round::kDevice;
  std::array<uint64_t, 3> words_{};
  bool device_anywhere_ = false;
  std::string trouble_;
  std::unique_ptr<net::Segment> segment_;
  std::unique_ptr<Team> team_;
};

}  // namespace rondo::engine
