// How a launch's work is dealt to its thread blocks. The kernels and the link model share this.
#pragma once

#include <cstdint>

#ifdef __CUDACC__
#define RONDO_KERNEL_CODE __host__ __device__ __forceinline__
#else
#define RONDO_KERNEL_CODE inline
#endif

namespace rondo {

constexpr unsigned kTileBytes = 4096;
constexpr unsigned kMostJobsInALaunch = 64;

// A GPU holds only about a thousand tiles at once, and starts them in order. Taken job by job, they
// would all use the same link. So the tiles are cut into stripes, which take turns.
struct Stripes {
  uint32_t count;  // 0 leaves the tiles in order
  uint32_t tiles_each;

  static constexpr Stripes of(uint32_t jobs, uint32_t tiles) {
    return jobs < 2 ? Stripes{} : Stripes{jobs, tiles / jobs};
  }
  RONDO_KERNEL_CODE uint32_t tile_at(uint32_t place) const {
    return place < count * tiles_each ? place % count * tiles_each + place / count : place;
  }
};

// For the same reason, the thread blocks of a script start each step at different moves.
RONDO_KERNEL_CODE unsigned move_at(unsigned place, unsigned block, unsigned moves) {
  return (place + block) % moves;
}

}  // namespace rondo
