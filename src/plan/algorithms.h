// Each algorithm plans one round for the launcher of one GPU.
#pragma once

#include "base/algorithm.h"
#include "plan/round.h"

namespace rondo::plan {

struct Assignment {
  int gpu;
  uint64_t chunk_bytes;  // of a pipeline step; 0 leaves it to the algorithm
};

void plan_direct(Round& round, const Assignment& work);
void plan_one_shot(Round& round, const Assignment& work);
void plan_two_shot(Round& round, const Assignment& work);
void plan_ring(Round& round, const Assignment& work);
void plan_tree(Round& round, const Assignment& work);

using Planner = void (*)(Round&, const Assignment&);

inline Planner planner_of(Algorithm algorithm) {
  switch (algorithm) {
    case Algorithm::kOneShot: return plan_one_shot;
    case Algorithm::kTwoShot: return plan_two_shot;
    case Algorithm::kRing: return plan_ring;
    case Algorithm::kTree: return plan_tree;
    default: return plan_direct;
  }
}

// Whether the algorithm has `gpu` touch the memory of a different GPU, `other`.
bool ring_links(int gpu, int other, int gpus);
bool tree_links(int gpu, int other, int gpus);

// The number of pipeline steps for `bytes`. A step costs a launch and a signal, so by default it
// carries at least 4 MiB, and more than `enough` steps hide no more of that cost.
inline uint64_t chunks_for(uint64_t bytes, const Assignment& work, uint64_t enough) {
  constexpr uint64_t kDefaultChunk = uint64_t{4} << 20;
  constexpr uint64_t kMostChunks = 1024;
  return work.chunk_bytes != 0
             ? std::clamp<uint64_t>(divide_up(bytes, work.chunk_bytes), 1, kMostChunks)
             : std::clamp<uint64_t>(bytes / kDefaultChunk, 1, enough);
}

}  // namespace rondo::plan
