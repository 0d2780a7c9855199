#include "cuda/nccl_thread.h"

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

#include "base/clock.h"
#include "base/thread.h"

namespace rondo::cuda {

struct NcclThread::Shared {
  std::mutex mutex;
  std::condition_variable changed;
  bool roused = false;
  bool stopping = false;
  // While it is set, the thread owns the task and the trouble.
  std::atomic<bool> busy{false};
  std::function<void()> task;
  std::string trouble;

  // False when the thread is to end.
  bool await_task() {
    // About as long as a vote takes when all ranks are there.
    constexpr std::chrono::microseconds kAlertness(500);
    while (!busy) {
      std::unique_lock lock(mutex);
      changed.wait(lock, [&] { return std::exchange(roused, false) || stopping || busy; });
      if (stopping && !busy) return false;
      lock.unlock();
      const Clock::time_point end = Clock::now() + kAlertness;
      while (!busy && Clock::now() < end) std::this_thread::yield();
    }
    return true;
  }

  void serve() {
    while (await_task()) {
      trouble.clear();
      try {
        std::exchange(task, nullptr)();
      } catch (const std::exception& error) {
        trouble = error.what();
      }
      busy = false;
    }
  }

  template <class Flag>
  void raise(Flag& flag) {
    {
      const std::lock_guard lock(mutex);
      flag = true;
    }
    changed.notify_one();
  }
};

NcclThread::NcclThread() : shared_(std::make_shared<Shared>()) {
  start_thread([shared = shared_] { shared->serve(); }).detach();
}

NcclThread::~NcclThread() { shared_->raise(shared_->stopping); }

void NcclThread::rouse() { shared_->raise(shared_->roused); }

void NcclThread::run(std::function<void()> task) {
  shared_->task = std::move(task);
  shared_->raise(shared_->busy);
}

bool NcclThread::is_busy() const { return shared_->busy; }

const std::string& NcclThread::trouble() const { return shared_->trouble; }

}  // namespace rondo::cuda
