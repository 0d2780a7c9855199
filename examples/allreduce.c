/* Sums an array in GPU memory over all ranks. Usage: mpirun -n RANKS allreduce */

#include <cuda_runtime_api.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#include "check_cuda.h"

enum { kCount = 1 << 20 };
static float host[kCount];

/* Small whole numbers, so that the sum is exact in any order. */
static int contribution(int rank, int index) { return 1 + (index + 7 * rank) % 101; }

static int count_wrong(int ranks) {
  int wrong = 0;
  for (int i = 0; i < kCount; ++i) {
    int expected = 0;
    for (int rank = 0; rank < ranks; ++rank) expected += contribution(rank, i);
    wrong += host[i] != (float)expected;
  }
  return wrong;
}

int main(int argc, char** argv) {
  int rank = 0;
  int ranks = 0;
  int gpus = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  CHECK_CUDA(cudaGetDeviceCount(&gpus));
  CHECK_CUDA(cudaSetDevice(rank % gpus));

  void* values = NULL;
  void* sums = NULL;
  CHECK_CUDA(cudaMalloc(&values, sizeof host));
  CHECK_CUDA(cudaMalloc(&sums, sizeof host));
  for (int i = 0; i < kCount; ++i) host[i] = (float)contribution(rank, i);
  CHECK_CUDA(cudaMemcpy(values, host, sizeof host, cudaMemcpyHostToDevice));

  MPI_Allreduce(values, sums, kCount, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);

  CHECK_CUDA(cudaMemcpy(host, sums, sizeof host, cudaMemcpyDeviceToHost));
  int wrong = count_wrong(ranks);
  MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0) {
    printf("Summed %d floats in GPU memory over %d ranks: %d wrong\n", kCount, ranks, wrong);
  }

  CHECK_CUDA(cudaFree(values));
  CHECK_CUDA(cudaFree(sums));
  MPI_Finalize();
  return wrong == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
