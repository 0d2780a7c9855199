// A thread that works for Rondo while the program makes no MPI call. It naps between looks, since
// it shares the rank's core, and sleeps for good when nothing is left.
#pragma once

#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>

namespace rondo::engine {

class ProgressThread {
 public:
  // `drive` returns whether there is more to do.
  using Drive = bool (*)();

  // Null if the system has no thread to spare.
  static std::unique_ptr<ProgressThread> start(Drive drive, std::chrono::microseconds nap);

  ProgressThread(Drive drive, std::chrono::microseconds nap);
  ~ProgressThread();
  ProgressThread(const ProgressThread&) = delete;
  ProgressThread& operator=(const ProgressThread&) = delete;

  void wake();

 private:
  void run(Drive drive, std::chrono::microseconds nap);

  std::mutex mutex_;
  std::condition_variable changed_;
  unsigned naps_left_ = 0;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace rondo::engine
