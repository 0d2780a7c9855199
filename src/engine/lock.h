// One lock guards the engine and the layers beneath it. It is never held while waiting for a peer.
// It is recursive because Open MPI may call back into Rondo from inside a call that Rondo made.
#pragma once

#include <mutex>

namespace rondo::engine {

inline std::recursive_mutex engine_mutex;

class Locked {
 public:
  Locked() : guard_(engine_mutex) {}

 private:
  std::lock_guard<std::recursive_mutex> guard_;
};

// Lets other threads in while a blocking call waits.
class Unlocked {
 public:
  explicit Unlocked(bool blocking = true) : released_(blocking) {
    if (released_) engine_mutex.unlock();
  }
  ~Unlocked() {
    if (released_) engine_mutex.lock();
  }
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;

 private:
  bool released_;
};

}  // namespace rondo::engine
