#include "scheduler.h"

#include <pthread.h>

#include <algorithm>
#include <thread>

#include "error.h"

namespace simcuda {
namespace {

using Clock = std::chrono::steady_clock;

// The legacy stream lags the others, so that work which fails to wait for it overtakes it.
constexpr int kLegacyDelayFactor = 4;

thread_local bool is_worker = false;

bool all_done(const Tasks& tasks) {
  return std::all_of(tasks.begin(), tasks.end(),
                     [](const auto& task) { return task->state == Task::State::kDone; });
}

bool waits_for(const Stream& later, const Stream& earlier) {
  if (later.context != earlier.context) return false;
  if (later.id == earlier.id) return true;
  return (later.ordering == Ordering::kLegacy && earlier.ordering == Ordering::kBlocking) ||
         (later.ordering == Ordering::kBlocking && earlier.ordering == Ordering::kLegacy);
}

}  // namespace

bool Scheduler::on_worker_thread() { return is_worker; }

std::shared_ptr<Task> Scheduler::submit(Task task) {
  if (free_workers_ == 0) start_worker();
  const Tasks ahead = ahead_of(task.stream);
  task.prerequisites.insert(task.prerequisites.end(), ahead.begin(), ahead.end());
  task.sequence = ++last_sequence_;
  task.time =
      Clock::now() + delay_ * (task.stream.ordering == Ordering::kLegacy ? kLegacyDelayFactor : 1);
  auto queued = std::make_shared<Task>(std::move(task));
  queues_[key_of(queued->stream)].push_back(queued);
  queues_changed_.notify_all();
  return queued;
}

Tasks Scheduler::ahead_of(const Stream& stream) const {
  const auto barrier = barriers_.find(stream.context->id);
  Tasks tasks = barrier != barriers_.end() ? barrier->second : Tasks();
  for (const auto& [key, queue] : queues_) {
    if (waits_for(stream, queue.back()->stream)) tasks.push_back(queue.back());
  }
  return tasks;
}

void Scheduler::add_barrier(const Context& context) {
  Tasks tasks = unfinished(context);
  if (!tasks.empty()) barriers_[context.id] = std::move(tasks);
}

Tasks Scheduler::unfinished(const Stream& stream) const {
  Tasks tasks;
  for (const auto& [key, queue] : queues_) {
    const bool covered = stream.ordering == Ordering::kLegacy
                             ? waits_for(stream, queue.back()->stream)
                             : key == key_of(stream);
    if (covered) tasks.push_back(queue.back());
  }
  return tasks;
}

Tasks Scheduler::unfinished(const Context& context) const {
  Tasks tasks;
  for (const auto& [key, queue] : queues_) {
    if (key.first == context.id) tasks.push_back(queue.back());
  }
  return tasks;
}

void Scheduler::wait(const Tasks& tasks) {
  if (all_done(tasks)) return;
  for (const auto& task : tasks) hurry(*task);
  queues_changed_.notify_all();
  task_done_.wait(mutex_, [&] { return all_done(tasks); });
}

// Delaying work that somebody waits for shows no mistake, and only slows the tests.
void Scheduler::hurry(const Task& task) {
  std::vector<const Task*> awaited{&task};
  while (!awaited.empty()) {
    const Task& last = *awaited.back();
    awaited.pop_back();
    if (last.state != Task::State::kQueued || last.time == Clock::time_point()) continue;
    for (const auto& queued : queues_.at(key_of(last.stream))) {
      if (queued->sequence > last.sequence) break;
      queued->time = Clock::time_point();
      for (const auto& earlier : queued->prerequisites) awaited.push_back(earlier.get());
    }
  }
}

// Detached, since the driver must serve exit handlers and so is never destroyed.
void Scheduler::start_worker() {
  std::thread([this] { serve(); }).detach();
  ++free_workers_;
}

// A worker that enters a task that may block leaves a replacement, and retires when it comes back.
void Scheduler::serve() {
  is_worker = true;
  pthread_setname_np(pthread_self(), "simcuda");
  const std::lock_guard lock(mutex_);
  for (bool replaced = false; !replaced;) {
    const std::shared_ptr<Task> task = next_due_task();
    replaced = task->may_block;
    if (replaced) {
      --free_workers_;
      start_worker();
    }
    run(*task);
  }
  queues_changed_.notify_all();
}

std::shared_ptr<Task> Scheduler::next_due_task() {
  for (;;) {
    const Clock::time_point now = Clock::now();
    Clock::time_point next_time = Clock::time_point::max();
    std::shared_ptr<Task> newest;
    for (const auto& [key, queue] : queues_) {
      const auto& head = queue.front();
      if (head->state != Task::State::kQueued || !all_done(head->prerequisites)) continue;
      if (head->time > now) {
        next_time = std::min(next_time, head->time);
      } else if (!newest || head->sequence > newest->sequence) {
        newest = head;
      }
    }
    if (newest) return newest;
    if (next_time == Clock::time_point::max()) {
      queues_changed_.wait(mutex_);
    } else {
      queues_changed_.wait_until(mutex_, next_time);
    }
  }
}

void Scheduler::run(Task& task) {
  task.state = Task::State::kRunning;
  task.prerequisites.clear();
  CUresult& sticky_error = task.stream.context->sticky_error;
  if (task.work && sticky_error == CUDA_SUCCESS) {
    CUresult result = CUDA_SUCCESS;
    mutex_.unlock();
    try {
      task.work();
    } catch (const Error& error) {
      complain(error.complaint);
      result = error.code;
    }
    mutex_.lock();
    if (sticky_error == CUDA_SUCCESS) sticky_error = result;
  }
  task.work = nullptr;
  task.state = Task::State::kDone;
  task.time = Clock::now();

  const auto queue = queues_.find(key_of(task.stream));
  queue->second.pop_front();
  if (queue->second.empty()) queues_.erase(queue);
  const auto barrier = barriers_.find(task.stream.context->id);
  if (barrier != barriers_.end() && all_done(barrier->second)) barriers_.erase(barrier);
  task_done_.notify_all();
}

}  // namespace simcuda
