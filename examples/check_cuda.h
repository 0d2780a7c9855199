/* Ends the job if a CUDA call fails. MPI does the same for its own calls by default. */
#pragma once

#include <cuda_runtime_api.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK_CUDA(call) check_cuda((call), #call)

static inline void check_cuda(cudaError_t error, const char* call) {
  if (error == cudaSuccess) return;
  fprintf(stderr, "%s: %s\n", call, cudaGetErrorString(error));
  MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}
