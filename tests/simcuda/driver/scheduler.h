// Runs the work of all streams on a worker thread, in the order that best shows a missing wait:
// late, and newest first wherever the streams' rules allow.
#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "context.h"

namespace simcuda {

struct Task;
using Tasks = std::vector<std::shared_ptr<Task>>;

struct Task {
  Stream stream;
  // Runs without the lock. An Error that it throws becomes the context's sticky error.
  std::function<void()> work = {};
  Tasks prerequisites = {};
  bool may_block = false;  // A host function, or a kernel that waits.

  enum class State : uint8_t { kQueued, kRunning, kDone };
  State state = State::kQueued;
  uint64_t sequence = 0;
  std::chrono::steady_clock::time_point time = {};  // When it is due; once done, when it ended.
};

// Callers hold the mutex. Waiting releases it meanwhile.
class Scheduler {
 public:
  Scheduler(std::mutex& mutex, std::chrono::microseconds delay) : mutex_(mutex), delay_(delay) {}

  std::shared_ptr<Task> submit(Task task);

  // The unfinished tasks that the next one on this stream would have to wait for.
  Tasks ahead_of(const Stream& stream) const;

  // All later work in the context, on any stream, waits for all that is queued there now.
  void add_barrier(const Context& context);

  // The last unfinished task of each stream that synchronising the argument waits for.
  Tasks unfinished(const Stream& stream) const;
  Tasks unfinished(const Context& context) const;

  void wait(const Tasks& tasks);

  static bool on_worker_thread();

 private:
  using QueueKey = std::pair<uint64_t, uint64_t>;
  static QueueKey key_of(const Stream& stream) { return {stream.context->id, stream.id}; }

  void start_worker();
  void serve();
  std::shared_ptr<Task> next_due_task();
  void run(Task& task);
  void hurry(const Task& task);

  std::mutex& mutex_;
  std::chrono::microseconds delay_;
  std::map<QueueKey, std::deque<std::shared_ptr<Task>>> queues_;  // None is empty.
  std::map<uint64_t, Tasks> barriers_;  // By context id. Each has an unfinished task.
  std::condition_variable_any queues_changed_;
  std::condition_variable_any task_done_;
  uint64_t last_sequence_ = 0;
  int free_workers_ = 0;  // Those not in a task that may block.
};

}  // namespace simcuda
