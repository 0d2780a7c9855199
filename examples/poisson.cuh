// What the two conjugate-gradient programs share: Poisson's equation on a square grid, with a band
// of rows on each rank; the kernels; and a main function, which solves for a known solution and
// checks against it.
#pragma once

#include <cuda_runtime.h>
#include <mpi.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <vector>

#include "check_cuda.h"

namespace poisson {

constexpr int kThreads = 256;
constexpr int kBlocks = 256;
constexpr int kIterationsPerTest = 20;  // Only the test for convergence reads from the GPU.
constexpr double kResidualDrop = 1e-12;
constexpr double kLargestError = 1e-6;

using DeviceArray = std::unique_ptr<double, cudaError_t (*)(void*)>;

DeviceArray zeros(size_t count) {
  double* values = nullptr;
  CHECK_CUDA(cudaMalloc(&values, count * sizeof(double)));
  CHECK_CUDA(cudaMemset(values, 0, count * sizeof(double)));
  return {values, cudaFree};
}

// This rank's part of the grid. Values outside the grid are zero.
struct Band {
  int side;
  int first_row;
  int points;
};

__device__ int first_point() { return blockIdx.x * kThreads + threadIdx.x; }

// Adds every thread's `term` to `total`.
__device__ void accumulate(double term, double* total) {
  for (int lanes = 16; lanes > 0; lanes /= 2) term += __shfl_down_sync(~0U, term, lanes);
  if (threadIdx.x % 32 == 0) atomicAdd(total, term);
}

// product = A vector, for the five-point Laplacian. `halo` is the row before the band, then the
// row after it.
__global__ void multiply(Band band, const double* vector, const double* halo, double* product) {
  for (int i = first_point(); i < band.points; i += kBlocks * kThreads) {
    const int column = i % band.side;
    const double left = column > 0 ? vector[i - 1] : 0;
    const double right = column < band.side - 1 ? vector[i + 1] : 0;
    const double before = i >= band.side ? vector[i - band.side] : halo[column];
    const double after =
        i + band.side < band.points ? vector[i + band.side] : halo[band.side + column];
    product[i] = 4 * vector[i] - left - right - before - after;
  }
}

__global__ void dot(int points, const double* a, const double* b, double* total) {
  double sum = 0;
  for (int i = first_point(); i < points; i += kBlocks * kThreads) sum += a[i] * b[i];
  accumulate(sum, total);
}

// out = a + sign * (numerator / denominator) * b
__global__ void add_scaled(int points, const double* a, double sign, const double* numerator,
                           const double* denominator, const double* b, double* out) {
  // A small grid can be solved exactly between two tests for convergence.
  const double factor = *denominator > 0 ? sign * *numerator / *denominator : 0;
  for (int i = first_point(); i < points; i += kBlocks * kThreads) out[i] = a[i] + factor * b[i];
}

double known_solution(int side, int row, int column) {
  if (row < 0 || row >= side || column < 0 || column >= side) return 0;
  return 2 + std::sin(0.37 * row) * std::cos(0.11 * column);
}

// Computed on the host with no communication, so that it does not share a fault with the solver.
std::vector<double> right_hand_side(Band band) {
  std::vector<double> values(band.points);
  for (int i = 0; i < band.points; ++i) {
    const auto at = [&](int down, int across) {
      return known_solution(band.side, band.first_row + i / band.side + down,
                            i % band.side + across);
    };
    values[i] = 4 * at(0, 0) - at(0, -1) - at(0, 1) - at(-1, 0) - at(1, 0);
  }
  return values;
}

long count_wrong(Band band, const std::vector<double>& x) {
  long wrong = 0;
  for (int i = 0; i < band.points; ++i) {
    const double known = known_solution(band.side, band.first_row + i / band.side, i % band.side);
    const bool is_close = std::fabs(x[i] - known) < kLargestError;  // A NaN is not.
    if (!is_close) ++wrong;
  }
  MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
  return wrong;
}

template <class Solver>
bool solve_and_check(int side, int rank, int ranks) {
  const int periodic = 0;
  MPI_Comm line = MPI_COMM_NULL;
  MPI_Cart_create(MPI_COMM_WORLD, 1, &ranks, &periodic, /*reorder=*/0, &line);
  const int first_row = side * rank / ranks;
  const Band band = {side, first_row, (side * (rank + 1) / ranks - first_row) * side};
  const size_t bytes = band.points * sizeof(double);

  std::vector<double> host = right_hand_side(band);
  const DeviceArray x = zeros(band.points);
  const DeviceArray residual = zeros(band.points);
  CHECK_CUDA(cudaMemcpy(residual.get(), host.data(), bytes, cudaMemcpyHostToDevice));

  const double start = MPI_Wtime();
  const int iterations = Solver(band, line).solve(x.get(), residual.get());
  const double seconds = MPI_Wtime() - start;

  CHECK_CUDA(cudaMemcpy(host.data(), x.get(), bytes, cudaMemcpyDeviceToHost));
  const long wrong = count_wrong(band, host);
  if (rank == 0) {
    std::printf("Solved a %d x %d grid over %d ranks in %d iterations, %.3f s: %ld wrong\n", side,
                side, ranks, iterations, seconds, wrong);
  }
  MPI_Comm_free(&line);
  return wrong == 0;
}

template <class Solver>
int run(int argc, char** argv) {
  int rank = 0;
  int ranks = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);

  char* rest = nullptr;
  const long side = argc > 1 ? std::strtol(argv[1], &rest, 10) : 128;
  if (argc > 2 || (rest != nullptr && *rest != '\0') || side < ranks || side > 8192) {
    if (rank == 0) std::fprintf(stderr, "usage: %s [GRID_SIDE, RANKS to 8192]\n", argv[0]);
    MPI_Finalize();
    return 2;
  }

  int gpus = 0;
  CHECK_CUDA(cudaGetDeviceCount(&gpus));
  CHECK_CUDA(cudaSetDevice(rank % gpus));
  const bool is_right = solve_and_check<Solver>(static_cast<int>(side), rank, ranks);
  MPI_Finalize();
  return is_right ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace poisson
