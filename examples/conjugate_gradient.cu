// Solves Poisson's equation on a square grid by conjugate gradients, a band of rows on each rank.
//
// The vectors and the scalars stay on the GPU: dot products are summed by MPI_Allreduce, and the
// edge rows are exchanged by MPI_Neighbor_alltoallv. Kernels run on the default stream, and the
// program relies on MPI to let them finish. It solves for a known solution, and checks against it.
//
// Usage: mpirun -n RANKS conjugate_gradient [GRID_SIDE]

#include <utility>

#include "poisson.cuh"

namespace poisson {

class Solver {
 public:
  Solver(Band band, MPI_Comm line) : band_(band), line_(line), halo_(zeros(2 * band.side)) {}

  // Returns the number of iterations. `x` starts as zero, and `residual` as the right-hand side.
  int solve(double* x, double* residual) {
    const int points = band_.points;
    const DeviceArray direction_array = zeros(points);
    const DeviceArray product_array = zeros(points);
    const DeviceArray scalars = zeros(3);
    double* const direction = direction_array.get();
    double* const product = product_array.get();
    double* const curvature = scalars.get();
    double* norm = scalars.get() + 1;  // The residual's, squared.
    double* next_norm = scalars.get() + 2;

    CHECK_CUDA(cudaMemcpy(direction, residual, points * sizeof(double), cudaMemcpyDeviceToDevice));
    global_dot(residual, residual, norm);
    const double goal = read(norm) * kResidualDrop * kResidualDrop;
    int iterations = 0;
    while (read(norm) > goal && iterations < 20 * band_.side) {
      for (int step = 0; step < kIterationsPerTest; ++step, ++iterations) {
        apply_laplacian(direction, product);
        global_dot(direction, product, curvature);
        add_scaled<<<kBlocks, kThreads>>>(points, x, 1, norm, curvature, direction, x);
        add_scaled<<<kBlocks, kThreads>>>(points, residual, -1, norm, curvature, product, residual);
        global_dot(residual, residual, next_norm);
        add_scaled<<<kBlocks, kThreads>>>(points, residual, 1, next_norm, norm, direction,
                                          direction);
        std::swap(norm, next_norm);
      }
      CHECK_CUDA(cudaGetLastError());
    }
    return iterations;
  }

 private:
  // The first and last ranks have MPI_PROC_NULL on one side, where the halo stays zero.
  void apply_laplacian(const double* vector, double* product) {
    const int counts[] = {band_.side, band_.side};
    const int edge_rows[] = {0, band_.points - band_.side};
    const int halo_rows[] = {0, band_.side};
    MPI_Neighbor_alltoallv(vector, counts, edge_rows, MPI_DOUBLE, halo_.get(), counts, halo_rows,
                           MPI_DOUBLE, line_);
    multiply<<<kBlocks, kThreads>>>(band_, vector, halo_.get(), product);
  }

  void global_dot(const double* a, const double* b, double* total) {
    CHECK_CUDA(cudaMemsetAsync(total, 0, sizeof *total));
    dot<<<kBlocks, kThreads>>>(band_.points, a, b, total);
    MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_DOUBLE, MPI_SUM, line_);
  }

  static double read(const double* scalar) {
    double value = 0;
    CHECK_CUDA(cudaMemcpy(&value, scalar, sizeof value, cudaMemcpyDeviceToHost));
    return value;
  }

  Band band_;
  MPI_Comm line_;
  DeviceArray halo_;
};

}  // namespace poisson

int main(int argc, char** argv) { return poisson::run<poisson::Solver>(argc, argv); }
