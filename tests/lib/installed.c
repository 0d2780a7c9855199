// A program for MPICH's extension, with only Rondo's header added.
#include <cuda_runtime_api.h>
#include <mpi.h>
#include <rondo.h>
#include <stdio.h>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  cudaStream_t cuda_stream = NULL;
  cudaStreamCreate(&cuda_stream);

  MPI_Info info = MPI_INFO_NULL;
  MPIX_Stream stream = MPIX_STREAM_NULL;
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Info_create(&info);
  MPI_Info_set(info, "type", "cudaStream_t");
  MPIX_Info_set_hex(info, "value", (void*)&cuda_stream, sizeof(void*));
  MPIX_Stream_create(info, &stream);
  MPI_Info_free(&info);
  MPIX_Stream_comm_create(MPI_COMM_WORLD, stream, &comm);

  int value = 10 + rank;
  void* on_gpu = NULL;
  cudaMalloc(&on_gpu, sizeof(value));
  cudaMemcpyAsync(on_gpu, &value, sizeof(value), cudaMemcpyHostToDevice, cuda_stream);
  MPIX_Allreduce_enqueue(MPI_IN_PLACE, on_gpu, 1, MPI_INT, MPI_SUM, comm);
  cudaMemcpyAsync(&value, on_gpu, sizeof(value), cudaMemcpyDeviceToHost, cuda_stream);
  cudaStreamSynchronize(cuda_stream);
  int can_capture = 0;
  Rondo_Comm_can_capture(comm, &can_capture);
  if (rank == 0) printf("%d %s\n", value, can_capture ? "by kernels" : "by waiting");

  MPI_Comm_free(&comm);
  MPIX_Stream_free(&stream);
  MPI_Finalize();
  return 0;
}
