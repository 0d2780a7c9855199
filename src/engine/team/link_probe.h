// Tries the links between a team's GPUs before data depends on them. The driver may refuse a
// mapping, or grant one through which nothing arrives, as behind some IOMMUs and PCIe switches.
//
// It takes one round of the call's slot. Each launcher puts a random pattern in its scratch and
// posts where. It then has a kernel read every other launcher's pattern, and write its own there
// and read that back. Its status names the GPUs for which that failed, and those to which it has no
// NVLink. The driver knows that for GPUs that the process sees, and the others are timed.
#pragma once

#include "cuda/resources.h"
#include "engine/team/slot.h"

namespace rondo::engine {

class LinkProbe {
 public:
  // `context` is this rank's, if it has one.
  LinkProbe(Slot& slot, Arrangement gpus, cuda::Context* context);

  // True when the team's links are recorded, or fallback() says why they are not.
  bool advance();
  Fallback fallback() const { return fallback_; }

 private:
  struct Target {
    cuda::Region region{};
    uint64_t offset = 0;
    uint64_t pattern = 0;
    uint64_t bytes = 0;  // that may be read there
    Links::Place place;
    Fallback fallback = Fallback::kNone;
  };

  void make_target();
  Target target_of(int gpu) const;
  uint64_t try_links();
  void try_link(const Target& target);
  bool reads_fast(const Target& target);
  void record();

  Slot& slot_;
  const Arrangement gpus_;
  cuda::Context* context_;  // null unless this rank launches
  Target own_;
  std::vector<std::optional<bool>> nvlink_;  // by GPU, as far as the driver tells
  Fallback fallback_ = Fallback::kNone;
  std::string trouble_;
  cuda::ScratchPool::Lease scratch_;
  cuda::Bounce words_;
};

}  // namespace rondo::engine
