// A thread that makes calls to NCCL, one task at a time, while its owner goes on polling.
#pragma once

#include <functional>
#include <memory>
#include <string>

namespace rondo::cuda {

class NcclThread {
 public:
  // Throws std::system_error.
  NcclThread();
  // It does not wait: a task that is stuck in NCCL keeps its thread, and all that it has captured.
  ~NcclThread();
  NcclThread(const NcclThread&) = delete;
  NcclThread& operator=(const NcclThread&) = delete;

  // Wakes it for a task that is about to come, so that the time to wake passes meanwhile.
  void rouse();
  // Only while it is not busy.
  void run(std::function<void()> task);
  bool is_busy() const;
  // What the last task threw, or nothing. Only while it is not busy.
  const std::string& trouble() const;

 private:
  struct Shared;

  std::shared_ptr<Shared> shared_;
};

}  // namespace rondo::cuda
