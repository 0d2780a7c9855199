#include "engine/progress_thread.h"

#include <chrono>
#include <csignal>
#include <system_error>

namespace rondo::engine {
namespace {

constexpr std::chrono::microseconds kNap(100);
// Waking the thread costs the caller a system call, so it lingers between the calls of a loop.
constexpr unsigned kNapsBeforeSleep = 20;

}  // namespace

std::unique_ptr<ProgressThread> ProgressThread::start(Drive drive) {
  // The thread inherits this mask, so the program's signals go to the program's threads.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  std::unique_ptr<ProgressThread> thread;
  try {
    thread = std::make_unique<ProgressThread>(drive);
  } catch (const std::system_error&) {
    // Calls then advance inside MPI only.
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return thread;
}

ProgressThread::ProgressThread(Drive drive) : thread_([this, drive] { run(drive); }) {}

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

void ProgressThread::run(Drive drive) {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [this] { return stopping_ || naps_left_ != 0; });
    if (stopping_) return;
    --naps_left_;
    lock.unlock();
    std::this_thread::sleep_for(kNap);
    const bool more = drive();
    lock.lock();
    if (more) naps_left_ = kNapsBeforeSleep;
  }
}

}  // namespace rondo::engine
