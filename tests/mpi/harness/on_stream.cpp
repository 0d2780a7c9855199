#include "harness/on_stream.h"

#include "harness/job.h"

namespace rondo::test {

bool expects_kernels_on_streams() { return setting("RONDO_TEST_STREAM_KERNELS", 0) != 0; }

OnStream::OnStream(const Communicator& parent, cudaStream_t given)
    : owns_stream_(given == nullptr),
      stream_(given),
      communicator_(attach(parent), parent.group()) {
  int can_capture = -1;
  must(Rondo_Comm_can_capture(handle(), &can_capture));
  if (can_capture != (expects_kernels_on_streams() ? 1 : 0))
    abort_job("Rondo_Comm_can_capture says " + std::to_string(can_capture) + "\n");
}

MPI_Comm OnStream::attach(const Communicator& parent) {
  if (owns_stream_) must(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
  MPI_Info info = MPI_INFO_NULL;
  must(MPI_Info_create(&info));
  must(MPI_Info_set(info, "type", "cudaStream_t"));
  must(MPIX_Info_set_hex(info, "value", static_cast<void*>(&stream_), sizeof(void*)));
  must(MPIX_Stream_create(info, &wrapped_));
  must(MPI_Info_free(&info));
  MPI_Comm made = MPI_COMM_NULL;
  must(MPIX_Stream_comm_create(parent.handle(), wrapped_, &made));
  must(MPI_Comm_set_errhandler(made, MPI_ERRORS_RETURN));
  return made;
}

OnStream::~OnStream() {
  communicator_.free_handle();
  must(MPIX_Stream_free(&wrapped_));
  if (owns_stream_) must(cudaStreamDestroy(stream_));
}

cudaGraphExec_t OnStream::capture(const std::function<void()>& enqueue) const {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t instance = nullptr;
  must(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeGlobal));
  enqueue();
  must(cudaStreamEndCapture(stream_, &graph), "the capture");
  must(cudaGraphInstantiateWithFlags(&instance, graph, 0));
  must(cudaGraphDestroy(graph));
  return instance;
}

}  // namespace rondo::test
