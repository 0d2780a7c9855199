#include "cuda/host_ranges.h"

#include <algorithm>
#include <fstream>
#include <string>

const RondoHostRanges rondo_host_ranges = [] {
  RondoHostRanges ranges{UINT64_MAX, 0, 0};
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    const std::string name = line.substr(line.rfind(' ') + 1);
    if (name != "[heap]" && name != "[stack]") continue;
    size_t dash = 0;
    const uint64_t begin = std::stoull(line, &dash, 16);
    if (name == "[heap]") {
      ranges.heap_begin = std::min(ranges.heap_begin, begin);
    } else {
      ranges.stack_begin = begin;
      ranges.stack_end = std::stoull(line.substr(dash + 1), nullptr, 16);
    }
  }
  return ranges;
}();
