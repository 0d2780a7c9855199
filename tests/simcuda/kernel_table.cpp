// The kernels that the simulated driver can launch: the product's own bodies, with one host thread
// playing each block and each of its threads in turn.
#include "kernel_table.h"

#include <array>
#include <chrono>
#include <cstring>
#include <map>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "cuda/kernels/combine.h"
#include "cuda/kernels/reshape.h"
#include "cuda/kernels/script_steps.h"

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
  for (unsigned block = blocks; block-- > 0;) {
    for (unsigned tile = block; tile < batch.tiles; tile += batch.blocks)
      with_tile(batch, tile, run_block);
  }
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

// A script's kernel runs beside those of other processes, and shares flags and packets with them.
struct SimulatedGpu : SimulatedMemory {
  // Fewer than on a GPU, which a script must not notice.
  static unsigned threads() { return 2 * kWarpThreads; }
  template <class Body>
  static void each(const Body& body) {
    for (unsigned thread = threads(); thread-- > 0;) body(thread);
  }
  // After one thread has given up, the others need not wait as well.
  template <class Body>
  static bool all(const Body& body) {
    bool holds = true;
    each([&](unsigned thread) { holds = holds && body(thread); });
    return holds;
  }
  template <class Condition>
  static bool until(const Condition& holds) {
    using Clock = std::chrono::steady_clock;
    for (const Clock::time_point start = Clock::now(); !holds(); std::this_thread::yield()) {
      if (Clock::now() - start > std::chrono::milliseconds(2)) return false;
    }
    return true;
  }

  static uint64_t* word(uint64_t address) { return static_cast<uint64_t*>(at<uint64_t>(address)); }
  static void raise(uint64_t flag, uint64_t tick) {
    __atomic_store_n(word(flag), tick, __ATOMIC_RELEASE);
  }
  static void post(uint64_t address, uint64_t value) { raise(address, value); }
  static bool is_last_of(unsigned blocks, uint64_t counter) {
    const unsigned count = (read<unsigned>(counter) + 1) % blocks;
    write(counter, count);
    return count == 0;
  }
  static void increment(uint64_t address) { ++*word(address); }
  static uint64_t tick(uint64_t flag) { return __atomic_load_n(word(flag), __ATOMIC_ACQUIRE); }
  static PacketPair read_packets(uint64_t address) {
    const uint64_t* const words = static_cast<uint64_t*>(at<PacketPair>(address));
    return {
        {__atomic_load_n(words, __ATOMIC_RELAXED), __atomic_load_n(words + 1, __ATOMIC_RELAXED)}};
  }
  static Pack read_data_of_packets(uint64_t address) {
    const PacketPair low = read_packets(address);
    const PacketPair high = read_packets(address + sizeof(PacketPair));
    return {{static_cast<uint32_t>(low.packets[0]), static_cast<uint32_t>(low.packets[1]),
             static_cast<uint32_t>(high.packets[0]), static_cast<uint32_t>(high.packets[1])}};
  }
  static void write_packets(uint64_t address, const PacketPair& pair) {
    auto* const words = static_cast<uint64_t*>(at<PacketPair>(address));
    __atomic_store_n(words, pair.packets[0], __ATOMIC_RELAXED);
    __atomic_store_n(words + 1, pair.packets[1], __ATOMIC_RELAXED);
  }
  static Pack read_once(uint64_t address) { return read<Pack>(address); }
  static void write_once(uint64_t address, const Pack& pack) { write(address, pack); }
  static Pack read_slot(uint64_t address) { return read<Pack>(address); }
};

// One thread block is resident at a time, which is the least that a GPU promises.
template <class Block>
void run_script(const void* parameter, unsigned blocks, unsigned /*threads*/) {
  const auto& script = *static_cast<const Script*>(parameter);
  Sharing unused;
  sharing = &unused;
  Report unread{};
  auto* const report =
      script.sequence != 0 ? &unread : static_cast<Report*>(resolve(script.report, sizeof(Report)));
  __atomic_store_n(&report->has_started, 1, __ATOMIC_RELAXED);
  Outcome outcome = Outcome::kDone;
  for (unsigned block = blocks; block-- > 0;) {
    if (!Block(script, block).run()) outcome = Outcome::kPaused;
  }
  sharing = nullptr;
  __atomic_store(&report->outcome, &outcome, __ATOMIC_RELEASE);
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
#define SIMCUDA_SCRIPT(sync, data)                                            \
  {RONDO_SCRIPT_NAME(sync, data),                                             \
   {sizeof(Script), run_script<BlockWith##sync<SimulatedGpu, Data::k##data>>, \
    /*may_block=*/true}},
  static const auto& kernels = *new std::map<std::string, Kernel>{
      {"rondo_empty", {0, [](const void*, unsigned, unsigned) {}}},
      {"rondo_bench_compute", {sizeof(uint32_t), run_bench_compute}},
      {"rondo_reshape", {sizeof(ReshapeBatch), run_reshape}},
      RONDO_SCRIPT_KERNELS(SIMCUDA_SCRIPT) RONDO_COMBINE_KERNELS(SIMCUDA_COMBINE)};
  const auto found = kernels.find(name);
  return found != kernels.end() ? &found->second : find_test_kernel(name);
}

}  // namespace simcuda
