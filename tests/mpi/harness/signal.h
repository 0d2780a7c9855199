// A way for ranks to wait for one another that makes no MPI call, and so drives no progress.
#pragma once

#include <atomic>

namespace rondo::test {

// A counter that all ranks of the job share. All must construct it together.
class Signal {
 public:
  Signal();
  ~Signal();
  Signal(const Signal&) = delete;
  Signal& operator=(const Signal&) = delete;

  void raise() { count_->fetch_add(1); }

  [[nodiscard]] bool is_raised() const { return count_->load() != 0; }

  // Waits until it has been raised so many times. False if that seems never to come.
  [[nodiscard]] bool await(int times) const;

 private:
  std::atomic<int>* count_ = nullptr;
};

}  // namespace rondo::test
