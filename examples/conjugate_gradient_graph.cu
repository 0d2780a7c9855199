// The solver of conjugate_gradient.cu, with its kernels and its collectives in one CUDA graph.
//
// librondo's _enqueue calls take effect in the order of a stream, so the host waits only when it
// tests for convergence. Where they cannot be captured, the same work is queued on the stream.
//
// Usage: mpirun -n RANKS conjugate_gradient_graph [GRID_SIDE]

#include <rondo.h>

#include <utility>

#include "poisson.cuh"

namespace poisson {

static_assert(kIterationsPerTest % 2 == 0, "each replay must find the two norms in their places");

class GraphSolver {
 public:
  GraphSolver(Band band, MPI_Comm line)
      : band_(band),
        halo_(zeros(2 * band.side)),
        direction_(zeros(band.points)),
        product_(zeros(band.points)),
        scalars_(zeros(3)) {
    CHECK_CUDA(cudaDeviceSynchronize());  // The new stream does not wait for the default one.
    CHECK_CUDA(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
    MPI_Info info = MPI_INFO_NULL;
    MPI_Info_create(&info);
    MPI_Info_set(info, "type", "cudaStream_t");
    MPIX_Info_set_hex(info, "value", &stream_, sizeof stream_);
    MPIX_Stream_create(info, &mpix_stream_);
    MPI_Info_free(&info);
    MPIX_Stream_comm_create(line, mpix_stream_, &line_);
  }

  ~GraphSolver() {
    if (graph_ != nullptr) CHECK_CUDA(cudaGraphExecDestroy(graph_));
    MPI_Comm_free(&line_);
    MPIX_Stream_free(&mpix_stream_);
    CHECK_CUDA(cudaStreamDestroy(stream_));
  }

  // Returns the number of iterations. `x` starts as zero, and `residual` as the right-hand side.
  int solve(double* x, double* residual) {
    int can_capture = 0;
    Rondo_Comm_can_capture(line_, &can_capture);
    if (can_capture != 0) capture_iterations(x, residual);

    CHECK_CUDA(cudaMemcpyAsync(direction_.get(), residual, band_.points * sizeof(double),
                               cudaMemcpyDeviceToDevice, stream_));
    global_dot(residual, residual, scalars_.get());
    const double goal = read_norm() * kResidualDrop * kResidualDrop;
    int iterations = 0;
    for (; read_norm() > goal && iterations < 20 * band_.side; iterations += kIterationsPerTest) {
      if (graph_ != nullptr) {
        CHECK_CUDA(cudaGraphLaunch(graph_, stream_));
      } else {
        queue_iterations(x, residual);
      }
    }
    return iterations;
  }

 private:
  void capture_iterations(double* x, double* residual) {
    cudaGraph_t captured = nullptr;
    CHECK_CUDA(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeThreadLocal));
    queue_iterations(x, residual);
    CHECK_CUDA(cudaStreamEndCapture(stream_, &captured));
    CHECK_CUDA(cudaGraphInstantiateWithFlags(&graph_, captured, 0));
    CHECK_CUDA(cudaGraphDestroy(captured));
  }

  // All that happens between two tests for convergence.
  void queue_iterations(double* x, double* residual) {
    double* const direction = direction_.get();
    double* const product = product_.get();
    double* norm = scalars_.get();  // The residual's, squared.
    double* next_norm = scalars_.get() + 1;
    double* const curvature = scalars_.get() + 2;
    for (int step = 0; step < kIterationsPerTest; ++step) {
      apply_laplacian(direction, product);
      global_dot(direction, product, curvature);
      launch(add_scaled, band_.points, x, 1.0, norm, curvature, direction, x);
      launch(add_scaled, band_.points, residual, -1.0, norm, curvature, product, residual);
      global_dot(residual, residual, next_norm);
      launch(add_scaled, band_.points, residual, 1.0, next_norm, norm, direction, direction);
      std::swap(norm, next_norm);
    }
  }

  template <class Kernel, class... Arguments>
  void launch(Kernel kernel, Arguments... arguments) {
    kernel<<<kBlocks, kThreads, 0, stream_>>>(arguments...);
    CHECK_CUDA(cudaGetLastError());
  }

  void apply_laplacian(const double* vector, double* product) {
    const int counts[] = {band_.side, band_.side};
    const int edge_rows[] = {0, band_.points - band_.side};
    const int halo_rows[] = {0, band_.side};
    MPIX_Neighbor_alltoallv_enqueue(vector, counts, edge_rows, MPI_DOUBLE, halo_.get(), counts,
                                    halo_rows, MPI_DOUBLE, line_);
    launch(multiply, band_, vector, halo_.get(), product);
  }

  void global_dot(const double* a, const double* b, double* total) {
    CHECK_CUDA(cudaMemsetAsync(total, 0, sizeof *total, stream_));
    launch(dot, band_.points, a, b, total);
    MPIX_Allreduce_enqueue(MPI_IN_PLACE, total, 1, MPI_DOUBLE, MPI_SUM, line_);
  }

  double read_norm() const {
    double value = 0;
    CHECK_CUDA(
        cudaMemcpyAsync(&value, scalars_.get(), sizeof value, cudaMemcpyDeviceToHost, stream_));
    CHECK_CUDA(cudaStreamSynchronize(stream_));
    return value;
  }

  Band band_;
  DeviceArray halo_;
  DeviceArray direction_;
  DeviceArray product_;
  DeviceArray scalars_;
  cudaStream_t stream_ = nullptr;
  MPIX_Stream mpix_stream_ = MPIX_STREAM_NULL;
  MPI_Comm line_ = MPI_COMM_NULL;
  cudaGraphExec_t graph_ = nullptr;
};

}  // namespace poisson

int main(int argc, char** argv) { return poisson::run<poisson::GraphSolver>(argc, argv); }
