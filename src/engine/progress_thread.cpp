#include "engine/progress_thread.h"

#include <csignal>
#include <system_error>

namespace rondo::engine {
namespace {

// Waking the thread costs the caller a system call, so it lingers between the calls of a loop.
constexpr unsigned kNapsBeforeSleep = 20;

}  // namespace

std::unique_ptr<ProgressThread> ProgressThread::start(Drive drive, std::chrono::microseconds nap) {
  // The thread inherits this mask, so the program's signals go to the program's threads.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  std::unique_ptr<ProgressThread> thread;
  try {
    thread = std::make_unique<ProgressThread>(drive, nap);
  } catch (const std::system_error&) {
    // Calls then advance inside MPI only.
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return thread;
}

ProgressThread::ProgressThread(Drive drive, std::chrono::microseconds nap)
    : thread_([this, drive, nap] { run(drive, nap); }) {}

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
