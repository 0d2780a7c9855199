#include "tools/info/copy_timer.h"

#include <algorithm>
#include <chrono>

#include "cuda/context.h"

namespace rondo::info {
namespace {

constexpr size_t kCopiedBytes = 64 << 20;

}  // namespace

// The tool ends soon after, which releases all this.
CopyTimer::CopyTimer(const Survey& survey) {
  for (const Gpu& gpu : survey.gpus) {
    Buffer& buffer = buffers_.emplace_back();
    RONDO_CUDA(cuDevicePrimaryCtxRetain, &buffer.context, gpu.device);
    const cuda::Scope scope(buffer.context);
    RONDO_CUDA(cuMemAlloc, &buffer.address, kCopiedBytes);
  }
  for (size_t gpu = 0; gpu < buffers_.size(); ++gpu) {
    const cuda::Scope scope(buffers_[gpu].context);
    for (size_t peer = 0; peer < buffers_.size(); ++peer) {
      if (peer != gpu && survey.reach[gpu][peer])
        RONDO_CUDA(cuCtxEnablePeerAccess, buffers_[peer].context, 0);
    }
  }
}

double CopyTimer::rate_from(size_t gpu, const std::vector<size_t>& targets) const {
  return best_rate(targets, [&](CUdeviceptr target) {
    RONDO_CUDA(cuMemcpyDtoDAsync, target, buffers_[gpu].address, kCopiedBytes, nullptr);
  });
}

double CopyTimer::rate_from_host(size_t gpu) const {
  const cuda::Scope scope(buffers_[gpu].context);
  void* pinned = nullptr;
  RONDO_CUDA(cuMemAllocHost, &pinned, kCopiedBytes);
  const double rate = best_rate({gpu}, [&](CUdeviceptr target) {
    RONDO_CUDA(cuMemcpyHtoDAsync, target, pinned, kCopiedBytes, nullptr);
  });
  RONDO_CUDA(cuMemFreeHost, pinned);
  return rate;
}

double CopyTimer::best_rate(const std::vector<size_t>& targets,
                            const std::function<void(CUdeviceptr)>& copy_to) const {
  double best = 0;
  for (int tries = 0; tries < 3; ++tries) {
    const auto start = std::chrono::steady_clock::now();
    for (const size_t target : targets) {
      const cuda::Scope scope(buffers_[target].context);
      copy_to(buffers_[target].address);
    }
    for (const size_t target : targets) {
      const cuda::Scope scope(buffers_[target].context);
      RONDO_CUDA(cuStreamSynchronize, nullptr);
    }
    const std::chrono::duration<double, std::nano> taken = std::chrono::steady_clock::now() - start;
    best = std::max(best, static_cast<double>(targets.size() * kCopiedBytes) / taken.count());
  }
  return best;
}

}  // namespace rondo::info
