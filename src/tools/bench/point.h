// A point is one collective in one form at one size, and becomes one row of the output.
#pragma once

#include <cstddef>
#include <vector>

#include "tools/bench/collectives.h"
#include "tools/bench/options.h"
#include "tools/bench/world.h"

namespace rondo::bench {

struct Point {
  const Collective* collective;
  Form form;
  size_t size;   // As asked for.
  size_t bytes;  // The size in whole blocks of whole elements, with at least one in each block.
  Shape shape;

  // What each buffer must hold, which for a face is the whole cube.
  size_t buffer_bytes() const;
  // How many of the row's calls one run of its Operation makes.
  size_t calls_per_run() const;
};

// The points that the options ask for, in order. Throws UsageError if this job cannot run one.
std::vector<Point> list_points(const Options& options, const World& world);

}  // namespace rondo::bench
