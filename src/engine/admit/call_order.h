// Open MPI matches nonblocking collectives by the order in which they reach it, but the ranks learn
// a call's path at different times. So each nonblocking call, and each initialisation of a
// persistent one, takes a position in a queue. It is admitted, in that order, once it knows whether
// it asks. It is settled, in that order, once it is either with Open MPI or sure to run on kernels.
#pragma once

#include <atomic>
#include <cstdint>

namespace rondo::engine {

class CallOrder {
 public:
  using Position = uint64_t;

  Position take() {
    unsettled_.fetch_add(1, std::memory_order_relaxed);
    return next_++;
  }
  bool may_admit(Position position) const { return position == admitted_; }
  bool is_oldest(Position position) const { return position == settled_; }
  void admit() { ++admitted_; }
  void settle() {
    ++settled_;
    unsettled_.fetch_sub(1, std::memory_order_release);
  }

  // Needs no lock. Acquire: the caller then sees the schedules as the last call left them.
  bool all_settled() const { return unsettled_.load(std::memory_order_acquire) == 0; }
  bool any_taken() const { return next_ != 0; }

 private:
  Position next_ = 0;
  Position admitted_ = 0;
  Position settled_ = 0;
  std::atomic<uint64_t> unsettled_{0};
};

}  // namespace rondo::engine
