#include "engine/progress_thread.h"

#include <system_error>

#include "base/thread.h"

namespace rondo::engine {
namespace {

// Waking the thread costs the caller a system call, so it lingers between the calls of a loop.
constexpr unsigned kNapsBeforeSleep = 20;

}  // namespace

std::unique_ptr<ProgressThread> ProgressThread::start(Drive drive, std::chrono::microseconds nap) {
  try {
    return std::make_unique<ProgressThread>(drive, nap);
  } catch (const std::system_error&) {
    // Calls then advance inside MPI only.
    return nullptr;
  }
}

ProgressThread::ProgressThread(Drive drive, std::chrono::microseconds nap)
    : thread_(start_thread([this, drive, nap] { run(drive, nap); })) {}

ProgressThread::~ProgressThread() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

void ProgressThread::wake() {
  std::unique_lock lock(mutex_);
  const bool asleep = naps_left_ == 0;
  naps_left_ = kNapsBeforeSleep;
  lock.unlock();
  if (asleep) changed_.notify_one();
}

void ProgressThread::run(Drive drive, std::chrono::microseconds nap) {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [this] { return stopping_ || naps_left_ != 0; });
    if (changed_.wait_for(lock, nap, [this] { return stopping_; })) return;
    --naps_left_;
    lock.unlock();
    const bool more = drive();
    lock.lock();
    if (more) naps_left_ = kNapsBeforeSleep;
  }
}

}  // namespace rondo::engine
