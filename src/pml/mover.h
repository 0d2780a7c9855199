// Gathers the copies of all messages, so that one launch does those that are ready together.
#pragma once

#include <memory>
#include <vector>

#include "cuda/resources.h"

namespace rondo::pml {

struct Copy {
  // The copy engine takes contiguous bytes to or from pinned memory, and needs no kernel.
  enum class Way : uint8_t { kKernel, kEngineToHost, kEngineToDevice };

  kernels::Cursor source;
  kernels::Cursor destination;
  uint64_t bytes;
  Way way = Way::kKernel;
};

// The copies of one launch.
class Batch {
 public:
  explicit Batch(cuda::Context& context) : context_(context.shared_from_this()) {}

  // Whether it no longer touches any memory. The second throws Error if it has failed.
  bool has_ended();
  bool is_done();

 private:
  friend class Mover;

  void launch();
  void queue_copies();
  void fail(const std::exception& error);

  std::shared_ptr<cuda::Context> context_;
  std::vector<Copy> copies_;  // until the launch
  cuda::Ticket ticket_ = 0;
  cuda::Owned<CUevent> engine_end_;
  bool has_ended_ = false;
  std::optional<Error> failure_;
};

// Null stands for a copy that was made at once.
using Work = std::shared_ptr<Batch>;
inline bool is_done(const Work& work) { return !work || work->is_done(); }

class Mover {
 public:
  // A receive on the device whose data has yet to be offered. Others wait a moment for it.
  class Expected {
   public:
    Expected();
    ~Expected();
    Expected(const Expected&) = delete;
    Expected& operator=(const Expected&) = delete;

   private:
    uint64_t round_;
  };

  // `may_wait` is for the copy that ends a message, where any other has a further step behind it.
  Work add(cuda::Context& context, const Copy& copy, bool may_wait);
  size_t expected() const { return expected_; }
  void launch();
  // The same, unless more is likely to come at once.
  void launch_if_due(Clock::time_point now);

 private:
  std::vector<Work> gathered_;  // one for each context
  Work::weak_type last_launched_;
  bool is_urgent_ = false;
  bool has_waiting_copy_ = false;
  std::optional<Clock::time_point> quiet_since_;
  // A round ends when waiting copies are launched. Receives of earlier rounds have had their
  // moment.
  uint64_t round_ = 0;
  size_t expected_ = 0;
  size_t expected_in_round_ = 0;
};

// Never destroyed, as MPI_Finalize may run from an exit handler.
inline Mover& mover = *new Mover;

}  // namespace rondo::pml
