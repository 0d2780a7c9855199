// The kernels that the simulated driver can launch: the product's own bodies, with one host thread
// playing each block and each of its threads in turn.
#include "kernel_table.h"

#include <array>
#include <cstring>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include "cuda/kernels/combine.h"
#include "cuda/kernels/reshape.h"

namespace simcuda {
namespace {

using namespace rondo::kernels;
using rondo::Operator;

// Threads that run one after another cannot meet at a barrier. So a block whose threads share
// packs is first rehearsed, with no stores, to learn what they share at each turn.
struct Sharing {
  bool rehearsing = false;
  size_t turn = 0;
  std::vector<std::array<Pack, kThreads>> packs;
};
// Each launch owns its own: in a PID namespace, the leak checker cannot see a worker's variables.
thread_local Sharing* sharing = nullptr;

// A GPU faults on a misaligned access, and so does this.
struct SimulatedMemory {
  template <class T>
  static void* at(uint64_t address) {
    if (address % alignof(T) != 0) return resolve(0, sizeof(T));
    return resolve(address, sizeof(T));
  }
  template <class T>
  static T read(uint64_t address) {
    T value;
    std::memcpy(&value, at<T>(address), sizeof(T));
    return value;
  }
  template <class T>
  static void write(uint64_t address, const T& value) {
    if (!sharing->rehearsing) std::memcpy(at<T>(address), &value, sizeof(T));
  }
  static const Pack* share(const Pack& pack, unsigned thread) {
    if (sharing->turn == sharing->packs.size()) sharing->packs.emplace_back();
    auto& packs = sharing->packs[sharing->turn++];
    if (sharing->rehearsing) packs.at(thread) = pack;
    return packs.data();
  }
};

// The last block goes first: a GPU promises no order.
template <class Batch, class Body>
void run_grid(const Batch& batch, unsigned blocks, const Body& run_block) {
  Sharing of_this_launch;
  sharing = &of_this_launch;
  for (unsigned block = blocks; block-- > 0;) with_tile(batch, block, run_block);
  sharing = nullptr;
  if (batch.completion.flag == 0) return;
  auto* counter =
      static_cast<TicketCounter*>(resolve(batch.completion.counter, sizeof(TicketCounter)));
  auto* flag = static_cast<uint64_t*>(resolve(batch.completion.flag, sizeof(uint64_t)));
  __atomic_store_n(flag, ++counter->last_ticket, __ATOMIC_RELEASE);
}

template <Operator kOp, class T>
void run_combine(const void* parameter, unsigned blocks, unsigned threads) {
  const auto& batch = *static_cast<const CombineBatch*>(parameter);
  run_grid(batch, blocks, [&](const CombineJob& job, unsigned tile) {
    for (int passes = job.aligned ? 1 : 2; passes > 0; --passes) {
      sharing->rehearsing = passes == 2;
      for (unsigned thread = 0; thread < threads; ++thread) {
        sharing->turn = 0;
        combine<SimulatedMemory, kOp, T>(batch, job, tile, thread);
      }
    }
  });
}

void run_reshape(const void* parameter, unsigned blocks, unsigned threads) {
  const auto& batch = *static_cast<const ReshapeBatch*>(parameter);
  run_grid(batch, blocks, [&](const ReshapeJob& job, unsigned tile) {
    for (unsigned thread = 0; thread < threads; ++thread) {
      reshape<SimulatedMemory>(job, tile, thread);
    }
  });
}

// The kernel of rondo-bench has no result, only a duration. One thread stands for each block.
void run_bench_compute(const void* parameter, unsigned blocks, unsigned /*threads*/) {
  const uint64_t rounds = uint64_t{blocks} * *static_cast<const uint32_t*>(parameter);
  volatile float value = 0;
  for (uint64_t round = 0; round < rounds; ++round) value = value * 0.5F + 1;
}

}  // namespace

const Kernel* find_kernel(const char* name) {
#define SIMCUDA_COMBINE(op, element) \
  {RONDO_COMBINE_NAME(op, element), {sizeof(CombineBatch), run_combine<Operator::k##op, element>}},
  static const auto& kernels = *new std::map<std::string, Kernel>{
      {"rondo_empty", {0, [](const void*, unsigned, unsigned) {}}},
      {"rondo_bench_compute", {sizeof(uint32_t), run_bench_compute}},
      {"rondo_reshape", {sizeof(ReshapeBatch), run_reshape}},
      RONDO_COMBINE_KERNELS(SIMCUDA_COMBINE)};
  const auto found = kernels.find(name);
  return found != kernels.end() ? &found->second : find_test_kernel(name);
}

}  // namespace simcuda
