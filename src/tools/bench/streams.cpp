#include "tools/bench/streams.h"

#include "cuda/driver.h"

namespace rondo::bench {

StreamComms::StreamComms(const World& world, CUstream stream) {
  MPI_Info info = MPI_INFO_NULL;
  MPI_Info_create(&info);
  MPI_Info_set(info, "type", "cudaStream_t");
  MPIX_Info_set_hex(info, "value", &stream, sizeof(CUstream));
  MPIX_Stream_create(info, &stream_);
  MPI_Info_free(&info);
  for (MPI_Comm comm : {world.measured(), world.grid()}) {
    if (comm == MPI_COMM_NULL) continue;
    MPIX_Stream_comm_create(comm, stream_, &copies_.emplace_back(comm, MPI_COMM_NULL).second);
  }
}

StreamComms::~StreamComms() {
  for (auto& [original, copy] : copies_) MPI_Comm_free(&copy);
  MPIX_Stream_free(&stream_);
}

MPI_Comm StreamComms::copy_of(MPI_Comm comm) const {
  for (const auto& [original, copy] : copies_) {
    if (original == comm) return copy;
  }
  return MPI_COMM_NULL;
}

bool StreamComms::can_capture() const {
  int flag = 1;
  for (const auto& [original, copy] : copies_) {
    if (flag != 0) Rondo_Comm_can_capture(copy, &flag);
  }
  return flag != 0;
}

Graph::Graph(CUstream stream, const std::function<void()>& queue) : stream_(stream) {
  RONDO_CUDA(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
  queue();
  CUgraph graph = nullptr;
  RONDO_CUDA(cuStreamEndCapture, stream, &graph);
  RONDO_CUDA(cuGraphInstantiateWithFlags, &executable_, graph, 0);
  RONDO_CUDA(cuGraphDestroy, graph);
}

Graph::~Graph() { cuda::driver().cuGraphExecDestroy(executable_); }

void Graph::launch() const { RONDO_CUDA(cuGraphLaunch, executable_, stream_); }

}  // namespace rondo::bench
