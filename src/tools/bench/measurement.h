// Measures and checks one point.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "base/span.h"
#include "tools/bench/buffers.h"
#include "tools/bench/compute_kernel.h"
#include "tools/bench/counters.h"
#include "tools/bench/held_kernel.h"
#include "tools/bench/operation.h"
#include "tools/bench/point.h"
#include "tools/bench/wire.h"

namespace rondo::bench {

// The same on every rank.
struct Measurement {
  double seconds = 0;
  double first_seconds = 0;  // Of the slowest rank, in a call before any other of this point.
  double alone_seconds = 0;  // Without Rondo, if Options::paired or paired_nccl.
  size_t calls = 0;
  uint64_t wrong = 0;        // Elements, over all ranks.
  uint64_t least_bytes = 0;  // Each input read once and each output written once, over all ranks.
  uint64_t pcie_bytes = 0;   // The part of those that is in the buffers of Options::host_ranks.
  uint64_t waited = 0;       // Ranks whose calls waited for the held kernel.
  Activity activity;
  std::optional<double> overlap;  // The share of the call's time that computing hid.
  double kernel_seconds = 0;      // Of the computing alone, if Options::overlap_kernel.
  WireLimit wire;
};

// How long the calls of a row may take when all is well.
double longest_timing(const Options& options);

struct Bench {
  const Options& options;
  const World& world;
  const Gpu* gpu;                   // null for host buffers
  Span<const Buffers> buffer_sets;  // unless Options::move_buffers
  const Buffers* twin_buffers;      // for the calls without Rondo, if Options::paired
  const Counters& counters;
  const nccl::Communicator* nccl = nullptr;   // if Options::loads_nccl()
  ComputeKernel* kernel = nullptr;            // if Options::overlap_kernel
  const HeldKernel* held_kernel = nullptr;    // if Options::beside_kernel
  const StreamComms* stream_comms = nullptr;  // if MPI is called on a stream

  // Collective. Points with different seeds have different data.
  Measurement measure(const Point& point, uint64_t seed) const;

 private:
  // These leave the counts of errors as this rank found them.
  Measurement measure_repeated(const Point& point, uint64_t seed, const Sampler& sampler) const;
  Measurement measure_moving(const Point& point, uint64_t seed, const Sampler& sampler) const;
  // Times `own` again, in turns with the same call made without Rondo.
  void measure_pair(Measurement& result, const Point& point, Operation& own, Pattern& pattern,
                    const Sampler& sampler) const;

  Pattern pattern_of(const Point& point, uint64_t seed) const;
  Venue venue_of(const Point& point) const;
  // Makes the calls beside the held kernel, if there is one, and notes whether they waited for it.
  void watch(Measurement& result, const std::function<void()>& calls) const;
};

}  // namespace rondo::bench
