// Combines the statuses of all ranks of a communicator, through Open MPI, and checks that they all
// make the same call with the same settings.
//
// For that, each adds its digest and the inverse: a bit that comes back set in both shows a
// difference. Two more exchanges then find a rank that differs from rank 0, and how.
#pragma once

#include "base/parameters.h"
#include "engine/agree/status.h"
#include "engine/communicator.h"

namespace rondo::engine {

class Vote {
 public:
  // `own` is this rank's word.
  Vote(Communicator& communicator, const Signature& call, uint64_t own);

  // Nothing until it is over. It calls Open MPI, and throws Error on all ranks if they differ.
  std::optional<Status> advance();

 private:
  // Each runs when the last exchange is over.
  using Step = void (Vote::*)();

  void cast();
  void count();
  void find_odd_rank();
  void report_difference();
  void exchange(Step next);

  Communicator& communicator_;
  const Signature& call_;
  uint64_t digest_;
  Step step_ = &Vote::cast;  // null when it is over
  Status status_;
  std::vector<uint64_t> words_;
  int odd_rank_ = 0;
};

}  // namespace rondo::engine
