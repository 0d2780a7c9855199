// This rank's part in one call, step by step. Most tests want check(), in check.h.
#pragma once

#include <mpi.h>

#include <string>
#include <vector>

#include "harness/buffer.h"
#include "harness/communicator.h"

namespace rondo::test {

class Trial {
 public:
  // Lays out and fills the buffers. Calls no collective. With a store, which must outlive the
  // trial, it takes its memory, types and arrays from there.
  Trial(Call call, Communicator communicator, Store* store = nullptr);
  ~Trial();
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;

  // For persistent calls; start() does it if need be.
  void initialize();

  // A blocking call runs to its end here.
  void start();
  void wait();
  bool test();
  MPI_Request& request() { return request_; }

  // Starts and waits, and returns MPI's error instead of ending the job.
  int attempt();

  // Fails the test unless both buffers are as the model says.
  void verify() const;

  // New inputs in the same buffers.
  void next_round() { fill(round_ + 1); }
  void fill(int round);

  Buffer& send() { return send_; }
  Buffer& receive() { return receive_; }
  void verify(const Buffer& buffer, cudaStream_t stream) const;
  void free_types();

  [[nodiscard]] const Call& call() const { return call_; }
  [[nodiscard]] std::string description() const;

 private:
  int invoke();
  int begin();

  Call call_;
  Communicator communicator_;
  Flow flow_;
  Buffer send_;
  Buffer receive_;
  Type reduced_type_;
  Store* store_;
  Tables shares_;
  int round_ = 0;
  MPI_Request request_ = MPI_REQUEST_NULL;
};

}  // namespace rondo::test
