// The entry points of the kernels. None of them ever waits for another process.
#include "cuda/kernels/combine.h"
#include "cuda/kernels/reshape.h"

namespace rondo::kernels {
namespace {

struct GlobalMemory {
  template <class T>
  static RONDO_KERNEL_CODE T* at(uint64_t address) {
    T* pointer = reinterpret_cast<T*>(address);
#ifdef __CUDA_ARCH__
    __builtin_assume(__isGlobal(pointer));
#endif
    return pointer;
  }
  template <class T>
  static RONDO_KERNEL_CODE T read(uint64_t address) {
    return *at<T>(address);
  }
  template <class T>
  static RONDO_KERNEL_CODE void write(uint64_t address, const T& value) {
    *at<T>(address) = value;
  }
  // Returns the packs of all the block's threads. It also puts their loads before the stores that
  // follow, which in place overwrite them.
  static RONDO_KERNEL_CODE const Pack* share([[maybe_unused]] const Pack& pack,
                                             [[maybe_unused]] unsigned thread) {
#ifdef __CUDA_ARCH__
    __shared__ Pack packs[kThreads];
    __syncthreads();
    packs[thread] = pack;
    __syncthreads();
    return packs;
#else
    return nullptr;
#endif
  }
};

__device__ __forceinline__ void announce(const Completion& completion) {
  if (completion.flag == 0) return;
  __syncthreads();
  if (threadIdx.x != 0) return;
  TicketCounter* const counter = GlobalMemory::at<TicketCounter>(completion.counter);
  if (gridDim.x > 1) {
    // This block's writes come before its count, and so before the last block's system fence.
    __threadfence();
    if (atomicInc(&counter->finished_blocks, gridDim.x - 1) != gridDim.x - 1) return;
  }
  // The load is under way during the fence.
  const uint64_t ticket = counter->last_ticket + 1;
  __threadfence_system();
  *reinterpret_cast<volatile uint64_t*>(completion.flag) = ticket;
  counter->last_ticket = ticket;
}

// A copy has one load in flight per thread, so it needs the most threads that a multiprocessor
// holds.
constexpr unsigned resident_blocks([[maybe_unused]] Operator op) {
#if __CUDA_ARCH__ == 750
  return 4;
#elif __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000
  return op == Operator::kCopy ? 8 : 6;
#else
  return 6;
#endif
}

}  // namespace

#define RONDO_KERNEL(blocks) extern "C" __global__ __launch_bounds__(kThreads, blocks) void

#define RONDO_DEFINE_COMBINE(op, element)                                             \
  RONDO_KERNEL(resident_blocks(Operator::k##op))                                      \
  rondo_##op##_##element(const __grid_constant__ CombineBatch batch) {                \
    with_tile(batch, blockIdx.x, [&](const CombineJob& job, unsigned tile) {          \
      combine<GlobalMemory, Operator::k##op, element>(batch, job, tile, threadIdx.x); \
    });                                                                               \
    announce(batch.completion);                                                       \
  }
RONDO_COMBINE_KERNELS(RONDO_DEFINE_COMBINE)

RONDO_KERNEL(4) rondo_reshape(const __grid_constant__ ReshapeBatch batch) {
  with_tile(batch, blockIdx.x, [&](const ReshapeJob& job, unsigned tile) {
    reshape<GlobalMemory>(job, tile, threadIdx.x);
  });
  announce(batch.completion);
}

// What rondo-bench times as the launch floor.
extern "C" __global__ void rondo_empty() {}

}  // namespace rondo::kernels
