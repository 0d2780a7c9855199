// Which ranks share a GPU, and how the GPUs are linked. The lowest rank of each GPU is its
// launcher, and works for them all.
#pragma once

#include <array>
#include <utility>
#include <vector>

#include "base/span.h"

namespace rondo::plan {

constexpr int kNoGpu = -1;

// The way between two GPUs, from the fastest to the slowest.
enum class Link : uint8_t { kSameGpu, kNvlink, kPcie, kBetweenSockets };

constexpr bool is_fast(Link link) { return link <= Link::kNvlink; }

// Uneven: some pairs of GPUs have a slower way than others, which an algorithm should spare.
enum class Interconnect : uint8_t { kOneGpu, kEven, kUneven };

class Topology {
 public:
  // GPUs are numbered from 0, with no gaps. A rank with no data may have kNoGpu.
  void assign(const std::vector<int>& gpu_of_rank);

  int gpus() const { return gpus_; }
  int gpu_of(int rank) const { return gpu_of_rank_[static_cast<size_t>(rank)]; }
  Span<const int> ranks_on(int gpu) const { return ranks_on_gpu_[static_cast<size_t>(gpu)]; }
  int launcher_of(int gpu) const { return ranks_on(gpu)[0]; }
  bool launches(int rank) const {
    return gpu_of(rank) != kNoGpu && launcher_of(gpu_of(rank)) == rank;
  }

  // Marks a link as unusable, until the next assign(). A GPU's link to itself is that between the
  // ranks which share it.
  void cut(int gpu, int other) { cuts_.emplace_back(gpu, other); }
  bool has_cuts() const { return !cuts_.empty(); }
  bool reaches(int gpu, int other) const;

  // All are NVLink until they are set. It holds both ways.
  void set_link(int gpu, int other, Link link);
  Link link(int gpu, int other) const { return links_[place_of(gpu, other)]; }
  bool has_link(Link link) const;
  Interconnect interconnect() const;
  // The first GPU of each run of GPUs that have fast links among them, and then gpus().
  std::vector<int> islands() const;

  bool operator==(const Topology& other) const {
    return gpu_of_rank_ == other.gpu_of_rank_ && cuts_ == other.cuts_ && links_ == other.links_;
  }

 private:
  size_t place_of(int gpu, int other) const {
    return static_cast<size_t>(gpu) * static_cast<size_t>(gpus_) + static_cast<size_t>(other);
  }

  int gpus_ = 0;
  std::vector<int> gpu_of_rank_;
  std::vector<std::vector<int>> ranks_on_gpu_;
  std::vector<std::pair<int, int>> cuts_;
  std::vector<Link> links_;
  std::array<int, 4> pairs_with_{};  // by kind of link
};

}  // namespace rondo::plan
