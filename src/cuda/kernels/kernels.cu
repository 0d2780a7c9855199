// The entry points of the kernels. Only that of scripts waits for other processes.
#include "cuda/kernels/combine.h"
#include "cuda/kernels/reshape.h"
#include "cuda/kernels/script_steps.h"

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

// Read afresh each time. Otherwise the compiler keeps all that follows from it in registers across
// a whole loop, and spills others.
__device__ __forceinline__ unsigned this_thread() {
  unsigned index;
  asm volatile("mov.u32 %0, %%tid.x;" : "=r"(index));
  return index;
}

// A block has one tile or none, unless the grid is bounded. The loop's counter is then kept in
// shared memory, since these kernels have no register to spare.
template <class Batch, class Body>
__device__ __forceinline__ void for_each_tile(const Batch& batch, const Body& body) {
  __shared__ volatile unsigned next_tiles[kThreads];
  RONDO_KEEP_ROLLED
  for (unsigned tile = blockIdx.x; tile < batch.tiles; tile = next_tiles[this_thread()]) {
    if (batch.blocks != batch.tiles) next_tiles[this_thread()] = tile + batch.blocks;
    with_tile(batch, tile, body);
    if (batch.blocks == batch.tiles) return;
  }
}

#define RONDO_DEVICE_CODE static __device__ __forceinline__

// Between GPUs, CUDA orders only accesses in the scope of the system. None of those is a read-
// modify-write, which PCIe does not carry between GPUs.
struct Gpu : GlobalMemory {
  // About a millisecond.
  static constexpr long long kPatienceCycles = 2'000'000;

  RONDO_DEVICE_CODE unsigned threads() { return blockDim.x; }
  template <class Body>
  RONDO_DEVICE_CODE void each(const Body& body) {
    body(this_thread());
  }
  template <class Body>
  RONDO_DEVICE_CODE bool all(const Body& body) {
    return __syncthreads_and(body(this_thread())) != 0;
  }
  template <class Condition>
  RONDO_DEVICE_CODE bool until(const Condition& holds) {
    for (const long long start = clock64(); !holds();) {
      if (clock64() - start > kPatienceCycles) return false;
    }
    return true;
  }

  RONDO_DEVICE_CODE void raise(uint64_t flag, uint64_t tick) {
    asm volatile("st.release.sys.global.u64 [%0], %1;" ::"l"(flag), "l"(tick) : "memory");
  }
  RONDO_DEVICE_CODE void post(uint64_t address, uint64_t value) {
    asm volatile("st.relaxed.sys.global.u64 [%0], %1;" ::"l"(address), "l"(value) : "memory");
  }
  RONDO_DEVICE_CODE bool is_last_of(unsigned blocks, uint64_t counter) {
    return blocks == 1 || atomicInc(at<unsigned>(counter), blocks - 1) == blocks - 1;
  }
  RONDO_DEVICE_CODE void increment(uint64_t word) { atomicAdd(at<unsigned long long>(word), 1); }
  RONDO_DEVICE_CODE uint64_t tick(uint64_t flag) {
    uint64_t value;
    asm volatile("ld.acquire.sys.global.u64 %0, [%1];" : "=l"(value) : "l"(flag) : "memory");
    return value;
  }
  RONDO_DEVICE_CODE PacketPair read_packets(uint64_t address) {
    PacketPair pair;
    asm volatile("ld.relaxed.sys.global.v2.u64 {%0, %1}, [%2];"
                 : "=l"(pair.packets[0]), "=l"(pair.packets[1])
                 : "l"(address));
    return pair;
  }
  // Each word goes straight to its place in the pack. Were it picked from a wider load, the thread
  // would wait for that before it began the next.
  RONDO_DEVICE_CODE Pack read_data_of_packets(uint64_t address) {
    Pack pack;
    RONDO_UNROLL
    for (unsigned i = 0; i < 4; ++i) {
      asm volatile("ld.relaxed.sys.global.u32 %0, [%1];"
                   : "=r"(pack.words[i])
                   : "l"(address + i * sizeof(uint64_t)));
    }
    return pack;
  }
  RONDO_DEVICE_CODE void write_packets(uint64_t address, const PacketPair& pair) {
    asm volatile("st.relaxed.sys.global.v2.u64 [%0], {%1, %2};" ::"l"(address),
                 "l"(pair.packets[0]), "l"(pair.packets[1]));
  }

  // The buffers' data is marked as the first to leave the cache, so that the slots stay there.
  RONDO_DEVICE_CODE Pack read_once(uint64_t address) { return pack_of(__ldcs(at<uint4>(address))); }
  RONDO_DEVICE_CODE void write_once(uint64_t address, const Pack& pack) {
    __stcs(at<uint4>(address), {pack.words[0], pack.words[1], pack.words[2], pack.words[3]});
  }
  RONDO_DEVICE_CODE Pack read_slot(uint64_t address) { return pack_of(__ldcg(at<uint4>(address))); }
  RONDO_DEVICE_CODE Pack pack_of(uint4 words) { return {{words.x, words.y, words.z, words.w}}; }
};

// Unlike __threadfence(), these do not also put all fences in one order, which takes longer.
__device__ __forceinline__ void fence_in_gpu() { asm volatile("fence.acq_rel.gpu;" ::: "memory"); }
__device__ __forceinline__ void fence_in_system() {
  asm volatile("fence.acq_rel.sys;" ::: "memory");
}

// A kernel on a stream may be started while the one before it is ending (CUDA's programmatic
// dependent launch), and must touch no memory until that has.
__device__ __forceinline__ void await_previous_kernel([[maybe_unused]] const Script& script) {
#if __CUDA_ARCH__ >= 900
  if (script.sequence != 0) asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

// Not sooner than at the end: the next kernel's blocks would take the room of a peer's.
__device__ __forceinline__ void admit_next_kernel([[maybe_unused]] const Script& script) {
#if __CUDA_ARCH__ >= 900
  if (script.sequence != 0) asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// By the last warp, which has the least to do.
__device__ __forceinline__ void announce_start(const Script& script) {
  if (script.sequence == 0 && blockIdx.x == 0 && threadIdx.x == blockDim.x - 1)
    reinterpret_cast<volatile Report*>(script.report)->has_started = 1;
}

// The low half of the counter counts the blocks that have ended, the high half those that paused.
__device__ __forceinline__ void announce(const Script& script, bool paused) {
  if (script.sequence != 0) return;
  __syncthreads();
  if (threadIdx.x != 0) return;
  if (gridDim.x > 1) {
    unsigned* const counter = GlobalMemory::at<unsigned>(script.finished_blocks);
    fence_in_gpu();
    const unsigned before = atomicAdd(counter, paused ? 0x10001 : 1);
    if ((before & 0xffff) != gridDim.x - 1) return;
    paused |= before > 0xffff;
    *counter = 0;
  }
  fence_in_system();
  reinterpret_cast<volatile Report*>(script.report)->outcome =
      paused ? Outcome::kPaused : Outcome::kDone;
}

__device__ __forceinline__ void announce(const Completion& completion) {
  if (completion.flag == 0) return;
  __syncthreads();
  if (threadIdx.x != 0) return;
  TicketCounter* const counter = GlobalMemory::at<TicketCounter>(completion.counter);
  if (gridDim.x > 1) {
    // This block's writes come before its count, and so before the last block's system fence.
    fence_in_gpu();
    if (atomicInc(&counter->finished_blocks, gridDim.x - 1) != gridDim.x - 1) return;
  }
  // The load is under way during the fence.
  const uint64_t ticket = counter->last_ticket + 1;
  fence_in_system();
  *reinterpret_cast<volatile uint64_t*>(completion.flag) = ticket;
  counter->last_ticket = ticket;
}

// A copy has one load in flight per thread, so it needs the most threads that a multiprocessor
// holds. A sum that is kept in floats needs more registers than the rest.
template <Operator kOp, class T>
constexpr unsigned resident_blocks() {
#if __CUDA_ARCH__ == 750
  return 4;
#elif __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000
  return kOp == Operator::kCopy ? 8 : kSumsInFloat<kOp, T> ? 5 : 6;
#else
  return kSumsInFloat<kOp, T> ? 5 : 6;
#endif
}

}  // namespace

#define RONDO_KERNEL(blocks) extern "C" __global__ __launch_bounds__(kThreads, blocks) void

#define RONDO_DEFINE_COMBINE(op, element)                                               \
  RONDO_KERNEL((resident_blocks<Operator::k##op, element>()))                           \
  rondo_##op##_##element(const __grid_constant__ CombineBatch batch) {                  \
    for_each_tile(batch, [&](const CombineJob& job, unsigned tile) {                    \
      combine<GlobalMemory, Operator::k##op, element>(batch, job, tile, this_thread()); \
    });                                                                                 \
    announce(batch.completion);                                                         \
  }
RONDO_COMBINE_KERNELS(RONDO_DEFINE_COMBINE)

RONDO_KERNEL(4) rondo_reshape(const __grid_constant__ ReshapeBatch batch) {
  for_each_tile(batch, [&](const ReshapeJob& job, unsigned tile) {
    reshape<GlobalMemory>(job, tile, this_thread());
  });
  announce(batch.completion);
}

// Each warp first reads another line of the argument. The misses then overlap, where those of a
// walk through the records would follow each other.
#define RONDO_DEFINE_SCRIPT(sync, data)                                                \
  extern "C" __global__ __launch_bounds__(                                             \
      kWideScriptThreads,                                                              \
      1) void rondo_script_##sync##_##data(const __grid_constant__ Script script) {    \
    if ((script.records[threadIdx.x / kWarpThreads * 8] | script.blocks) == 0) return; \
    await_previous_kernel(script);                                                     \
    announce_start(script);                                                            \
    announce(script, !BlockWith##sync<Gpu, Data::k##data>(script, blockIdx.x).run());  \
    admit_next_kernel(script);                                                         \
  }
RONDO_SCRIPT_KERNELS(RONDO_DEFINE_SCRIPT)

// What rondo-bench times as the launch floor.
extern "C" __global__ void rondo_empty() {}

}  // namespace rondo::kernels
