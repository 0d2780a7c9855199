// Measures and checks one point.
#pragma once

#include <cstdint>
#include <optional>

#include "base/span.h"
#include "tools/bench/buffers.h"
#include "tools/bench/compute_kernel.h"
#include "tools/bench/counters.h"
#include "tools/bench/nccl.h"
#include "tools/bench/point.h"
#include "tools/bench/wire.h"

namespace rondo::bench {

// The same on every rank.
struct Measurement {
  double seconds = 0;
  double first_seconds = 0;  // Of the slowest rank, in a call before any other of this point.
  double alone_seconds = 0;  // Without Rondo, if Options::paired.
  size_t calls = 0;
  uint64_t wrong = 0;        // Elements, over all ranks.
  uint64_t least_bytes = 0;  // Each input read once and each output written once, over all ranks.
  uint64_t pcie_bytes = 0;   // The part of those that is in the buffers of Options::host_ranks.
  Activity activity;
  std::optional<double> overlap;  // The share of the call's time that computing hid.
  double kernel_seconds = 0;      // Of the computing alone, if Options::overlap_kernel.
  WireLimit wire;
};

struct Bench {
  const Options& options;
  const World& world;
  const Gpu* gpu;  // null for host buffers
  Span<const Buffers> buffer_sets;
  const Buffers* twin_buffers;  // for the calls without Rondo, if Options::paired
  const Counters& counters;
  const nccl::Communicator* nccl = nullptr;  // if Options::nccl
  ComputeKernel* kernel = nullptr;           // if Options::overlap_kernel

  // Collective. Points with different seeds have different data.
  Measurement measure(const Point& point, uint64_t seed) const;
};

}  // namespace rondo::bench
