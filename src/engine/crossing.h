// How ranks that need UCX come to agree: by a vote, through Open MPI.
//
// Each rank first makes the plan that its node's census suggests, and takes all that it needs. In a
// steady program one vote then confirms it. If a rank has yet to meet one of its peers, or the
// nodes chose different layouts, all plan again, swap addresses and vote once more.
#pragma once

#include "engine/executor.h"
#include "engine/inquest.h"

namespace rondo::engine {

class Crossing {
 public:
  Crossing(const Call& call, const Residency& residency, Executor& executor)
      : call_(call), residency_(residency), executor_(executor) {}

  struct Start {
    Census census;  // the team has been surveyed unless this has an obstacle
    ErrorKind error;
    Fallback reason_if_small;
    std::string trouble;  // behind the obstacle, on the rank that is to tell
  };
  void prepare(Communicator& communicator, Team& team, net::Sequence call, const Start& start);
  // True when it is over. It calls Open MPI. Throws Error.
  bool advance();

  // That of the whole communicator. With no obstacle, the executor is bound.
  const Census& census() const { return census_; }
  Algorithm algorithm() const { return algorithm_; }

 private:
  enum Flag : uint64_t {
    kDeviceNow = 1,
    kDeviceLately = 2,
    kPlannedFlat = 4,
    kPlannedNested = 8,
    kHasStrangers = 16,
    kIpcFailed = 32,
    kUnmappable = 64
  };
  // The ranks' words are or-ed.
  enum Word : size_t { kFlags, kObstacles, kErrors, kTroubledRanks, kDigest, kInverse, kWords };

  void attempt(bool may_swap);
  void make_plan();
  void start_swap();
  void connect();
  void equip();
  template <class Step>
  void guarded(const Step& step);
  void vote();
  bool count_votes();
  Cluster& cluster() const { return *communicator_->cluster; }

  const Call& call_;
  const Residency& residency_;
  Executor& executor_;

  Communicator* communicator_ = nullptr;
  Team* team_ = nullptr;
  net::Sequence sequence_ = 0;
  uint64_t volume_ = 0;
  Census census_;
  ErrorKind error_ = ErrorKind::kNone;
  std::string trouble_;
  bool flat_ = false;
  bool ipc_failed_ = false;
  bool unmappable_ = false;
  Algorithm algorithm_ = Algorithm::kAuto;

  std::vector<int> peers_;
  std::vector<int> strangers_;
  enum class Phase : uint8_t { kPrepared, kSwapping, kVoting, kInquest } phase_ = Phase::kPrepared;
  std::vector<uint64_t> own_address_;
  std::vector<uint64_t> addresses_;
  std::array<uint64_t, kWords> ballot_{};
  Inquest inquest_;
};

}  // namespace rondo::engine
