// Byte offsets in a block. Every cut is a multiple of kGrain from its beginning, so that none
// splits an element.
#pragma once

#include <algorithm>

#include "base/span.h"

namespace rondo::plan {

struct Range {
  static constexpr uint64_t kGrain = 256;

  uint64_t begin;
  uint64_t end;

  uint64_t bytes() const { return end - begin; }
  // The index-th run of `size` bytes; past the end it is empty.
  Range chunk(uint64_t index, uint64_t size) const {
    return {std::min(begin + index * size, end), std::min(begin + (index + 1) * size, end)};
  }
  // The index-th of `parts` nearly equal parts; the last ones of a small range are empty.
  Range part(uint64_t index, uint64_t parts) const {
    return chunk(index, round_up(divide_up(bytes(), parts), kGrain));
  }
};

}  // namespace rondo::plan
