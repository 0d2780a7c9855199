// What this process has done: the numbers behind the report and the MPI_T variables coll_rondo_*.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/algorithm.h"
#include "base/error.h"

namespace rondo {

#define RONDO_COUNTERS(X)                                                                       \
  X(calls_host, "Calls on host buffers, left to Open MPI")                                      \
  X(calls_kernel, "Calls that ran on kernels")                                                  \
  X(calls_scratch, "Calls on kernels in which a rank's data passed through scratch")            \
  X(calls_device_sync, "Calls on kernels in which the ranks' kernels met on the GPU")           \
  X(calls_network, "Calls on kernels in which data crossed UCX")                                \
  X(calls_enqueued, "Calls on kernels that were queued on one of the program's streams")        \
  X(calls_staged, "Calls in which device buffers were staged through host memory")              \
  X(messages_kernel, "Point-to-point sends and receives here whose data kernels moved")         \
  X(messages_scratch, "Those of them that passed through scratch")                              \
  X(messages_staged, "Sends and receives on device buffers that passed through host memory")    \
  X(messages_passed, "Sends and receives on device buffers that a CUDA-aware PML carried")      \
  X(launches, "Kernels launched by this process")                                               \
  X(launches_replayed, "Those of them that were replayed as CUDA graphs")                       \
  X(launches_resumed, "Those of them that went on with a kernel which had paused for a peer")   \
  X(bytes_moved, "Bytes read plus bytes written by this process's kernels")                     \
  X(bytes_bounced, "Bytes of host or managed buffers that this process copied for its kernels") \
  X(bytes_sent, "Bytes that this process sent over UCX")                                        \
  X(bytes_sent_gpudirect, "Those of them that UCX took straight from GPU memory")               \
  X(endpoints, "UCX endpoints created")                                                         \
  X(registrations, "Buffers registered with UCX")                                               \
  X(nccl_starts, "Groups of ranks for which NCCL was started")                                  \
  X(asks, "Calls at which the ranks met to agree on the path")                                  \
  X(teams, "Shared-memory channels set up")                                                     \
  X(plans, "Plans made")                                                                        \
  X(mappings_opened, "Peers' allocations mapped through CUDA IPC")                              \
  X(mappings_closed, "Peers' allocations unmapped")                                             \
  X(layouts_built, "Derived datatypes flattened")                                               \
  X(layouts_freed, "Flattened datatypes dropped with their type")                               \
  X(cache_checks, "Cache hits checked because of coll_rondo_test_caches")

class Counter {
 public:
  // Relaxed: a counter orders nothing.
  void add(uint64_t amount = 1) { __atomic_fetch_add(&value_, amount, __ATOMIC_RELAXED); }
  uint64_t value() const { return __atomic_load_n(&value_, __ATOMIC_RELAXED); }
  // For C.
  constexpr uint64_t* word() { return &value_; }

 private:
  uint64_t value_ = 0;
};

struct Counters {
// NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator
#define RONDO_MEMBER(name, help) Counter name;
  RONDO_COUNTERS(RONDO_MEMBER)
#undef RONDO_MEMBER
  Counter algorithms[static_cast<size_t>(Algorithm::kEnd)];
  Counter fallbacks[static_cast<size_t>(Fallback::kEnd)];

  Counter& of(Algorithm algorithm) { return algorithms[static_cast<size_t>(algorithm)]; }
  Counter& of(Fallback reason) { return fallbacks[static_cast<size_t>(reason)]; }
};

extern Counters counters;

struct CounterInfo {
  std::string name;
  std::string help;
  Counter* counter;
};

std::vector<CounterInfo> counter_table(Counters& values);

// The lines of the end-of-job report.
std::vector<std::string> report(Counters& values, int rank);

}  // namespace rondo
