// An MPI program linked with the real CUDA runtime, for run-mpi.sh. Each rank reads its
// neighbour's device memory over IPC. With an argument, it prints its process id and hangs.
#include <cuda_runtime_api.h>
#include <mpi.h>
#include <unistd.h>

#include <iostream>
#include <vector>

namespace {

void check(cudaError_t error) {
  if (error == cudaSuccess) return;
  std::cerr << cudaGetErrorName(error) << '\n';
  MPI_Abort(MPI_COMM_WORLD, 1);
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (argc > 1) {
    std::cout << getpid() << '\n' << std::flush;
    for (;;) pause();
  }

  int gpus = 0;
  void* own = nullptr;
  check(cudaGetDeviceCount(&gpus));
  check(cudaSetDevice(rank % gpus));
  check(cudaMalloc(&own, sizeof rank));
  check(cudaMemcpy(own, &rank, sizeof rank, cudaMemcpyHostToDevice));
  check(cudaDeviceSynchronize());

  std::vector<cudaIpcMemHandle_t> handles(ranks);
  check(cudaIpcGetMemHandle(&handles[rank], own));
  MPI_Allgather(MPI_IN_PLACE, 0, MPI_BYTE, handles.data(), sizeof handles[0], MPI_BYTE,
                MPI_COMM_WORLD);
  void* mapped = nullptr;
  int found = -1;
  check(cudaIpcOpenMemHandle(&mapped, handles[(rank + 1) % ranks], cudaIpcMemLazyEnablePeerAccess));
  check(cudaMemcpy(&found, mapped, sizeof found, cudaMemcpyDeviceToHost));
  check(cudaIpcCloseMemHandle(mapped));
  MPI_Barrier(MPI_COMM_WORLD);
  check(cudaFree(own));

  std::cout << rank << " read " << found << " with " << gpus << " GPUs\n";
  MPI_Finalize();
}
