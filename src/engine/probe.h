// Tries the links between a team's GPUs before data depends on them. The driver may refuse a
// mapping, or grant one through which nothing arrives, as behind some IOMMUs and PCIe switches.
//
// Each launcher puts a random pattern in its scratch and posts a card that says where. It then has
// a kernel read every other launcher's pattern, and write its own there and read that back.
#pragma once

#include "cuda/pinned_pool.h"
#include "cuda/scratch_pool.h"
#include "engine/team.h"

namespace rondo::engine {

class Probe {
 public:
  // For the GPUs of the team's last survey. `context` is this rank's, if it has one.
  void start(Team& team, cuda::Context* context);
  // True when the team's links are recorded, or obstacle() says why they are not.
  bool advance(net::Sequence call);
  void release();

  Fallback obstacle() const { return obstacle_; }

 private:
  enum class Phase : uint8_t { kPost, kTry, kCollect };

  Card own_card();
  uint64_t try_links();
  void try_link(int gpu, const Card& card);
  Card card_of(int gpu) const;
  void collect(net::Sequence call);

  Team* team_ = nullptr;
  cuda::Context* context_ = nullptr;  // null unless this rank launches
  net::Sequence sequence_ = 0;
  Phase phase_ = Phase::kPost;
  Fallback obstacle_ = Fallback::kNone;
  std::string trouble_;
  cuda::ScratchPool::Lease target_;
  cuda::PinnedBuffer words_;
};

}  // namespace rondo::engine
