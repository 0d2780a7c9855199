// What the queued and graph forms need: communicators that are bound to a stream, and graphs.
#pragma once

#include <cuda.h>
#include <mpi.h>
#include <rondo.h>

#include <functional>
#include <utility>
#include <vector>

#include "tools/bench/world.h"

namespace rondo::bench {

class StreamComms {
 public:
  // Collective. Binds a copy of each communicator that is measured to `stream`.
  StreamComms(const World& world, CUstream stream);
  ~StreamComms();
  StreamComms(const StreamComms&) = delete;
  StreamComms& operator=(const StreamComms&) = delete;

  MPI_Comm copy_of(MPI_Comm comm) const;
  bool can_capture() const;

 private:
  MPIX_Stream stream_ = MPIX_STREAM_NULL;
  std::vector<std::pair<MPI_Comm, MPI_Comm>> copies_;  // Each after its original.
};

class Graph {
 public:
  // Captures what `queue` puts on the stream.
  Graph(CUstream stream, const std::function<void()>& queue);
  ~Graph();
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  void launch() const;

 private:
  CUstream stream_;
  CUgraphExec executable_ = nullptr;
};

}  // namespace rondo::bench
