#include "tools/bench/compute_kernel.h"

#include <algorithm>
#include <climits>
#include <cmath>
#include <cstdint>
#include <vector>

#include "cuda/driver.h"

namespace rondo::bench {
namespace {

constexpr unsigned kThreadsPerBlock = 256;

// A wave of blocks then lasts some microseconds, so a kernel of higher priority soon finds room.
constexpr uint32_t kRoundsPerThread = 512;

// The value never falls below zero, but the compiler cannot know that, and so keeps the loop.
constexpr char kComputePtx[] = R"(
.version 7.0
.target sm_60
.address_size 64

.visible .entry rondo_bench_compute(.param .u32 rounds) {
  .reg .u32 %left, %thread;
  .reg .f32 %value;
  .reg .pred %again, %negative;
  ld.param.u32 %left, [rounds];
  mov.u32 %thread, %tid.x;
  cvt.rn.f32.u32 %value, %thread;
round:
  fma.rn.f32 %value, %value, 0.5, 1.0;
  sub.u32 %left, %left, 1;
  setp.ne.u32 %again, %left, 0;
  @%again bra round;
  setp.lt.f32 %negative, %value, 0.0;
  @%negative trap;
  ret;
}
)";

}  // namespace

ComputeKernel::ComputeKernel(const Gpu& gpu)
    : blocks_per_wave_(static_cast<double>(gpu.resident_threads()) / kThreadsPerBlock) {
  RONDO_CUDA(cuModuleLoadData, &module_, kComputePtx);
  RONDO_CUDA(cuModuleGetFunction, &function_, module_, "rondo_bench_compute");
  RONDO_CUDA(cuStreamCreate, &stream_, CU_STREAM_NON_BLOCKING);
  launch();
  wait();
}

ComputeKernel::~ComputeKernel() {
  cuda::driver().cuStreamDestroy(stream_);
  cuda::driver().cuModuleUnload(module_);
}

// The time is a launch plus a cost for each wave, so each step follows the line through the time of
// one wave and the latest one. All ranks see the same times, and so take the same steps.
double ComputeKernel::calibrate(double seconds, const Sampler& sampler) {
  constexpr int kMostSteps = 12;
  constexpr double kTolerance = 0.02;
  constexpr double kMostGrowth = 8;  // Two times that are close give a poor slope.
  waves_ = 1;
  const double least = time_together(sampler);
  if (least >= seconds) return least;
  double found = least;
  for (int step = 0; step < kMostSteps && std::abs(found - seconds) > kTolerance * seconds;
       ++step) {
    const double most = kMostGrowth * waves_;
    const double on_line =
        found > least ? 1 + (waves_ - 1) * (seconds - least) / (found - least) : most;
    waves_ = std::min(on_line, most);
    found = time_together(sampler);
  }
  return found;
}

double ComputeKernel::time_together(const Sampler& sampler) const {
  std::vector<double> samples(7);
  const auto run = [&] {
    launch();
    wait();
  };
  for (double& sample : samples) sample = sampler.time_once(run).seconds;
  return median(std::move(samples));
}

void ComputeKernel::launch() const {
  const auto blocks = static_cast<unsigned>(std::min<double>(waves_ * blocks_per_wave_, INT_MAX));
  uint32_t rounds = kRoundsPerThread;
  void* parameter = &rounds;
  RONDO_CUDA(cuLaunchKernel, function_, blocks, 1, 1, kThreadsPerBlock, 1, 1, 0, stream_,
             &parameter, nullptr);
}

void ComputeKernel::wait() const { RONDO_CUDA(cuStreamSynchronize, stream_); }

}  // namespace rondo::bench
