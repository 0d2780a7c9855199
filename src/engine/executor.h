// Runs a plan: the one place where plans meet addresses, kernels and peers' ticks.
#pragma once

#include "cuda/launcher.h"
#include "engine/team.h"
#include "engine/transfers.h"

namespace rondo::engine {

// A tick above every plan's, which also carries the kind of error.
constexpr plan::Tick kFailedTick = plan::kFinished << 1;

class Executor {
 public:
  // It is not given the call's blocks: what is cached must follow from the ranks' messages.
  Executor(const Signature& call, const Residency& residency)
      : call_(call), residency_(residency) {}

  plan::Plan& plan() { return bound_.plan; }

  Transfers& transfers() { return transfers_; }

  // Finds the address of every operand, mapping what it must. Throws Declined or Error.
  void bind(const Team& team, net::Sequence call);
  void save(CachedPlan& cached) const;
  // In place of planning and binding. False if a mapping has since been closed.
  bool restore(const CachedPlan& cached);
  // The rank whose memory bind() last tried to map.
  int last_owner() const { return last_owner_; }
  uint32_t last_region() const { return last_region_; }
  const BoundPlan& bound() const { return bound_; }

  // A bound plan may run any number of times, on any call of the team's channel.
  void rewind(bool on_legacy_stream);
  // True when the plan has run. Never waits. Throws Error.
  bool advance(Team& team, net::Sequence call);
  // After an error: waits for the kernels that were launched, and tells the plan's peers.
  void abandon(const Team& team, net::Sequence call);
  void release();

 private:
  struct Signal {
    cuda::Ticket after;
    plan::Tick tick;
  };

  Place place_of(const Message& message, const plan::Operand& operand, bool own);
  void check_reach(const Team& team, net::Sequence call, const plan::Move& move) const;
  uint64_t mapped(const Message& message, int rank, const Location& location);
  Place with_layout(uint64_t origin, const Layout& layout);

  bool peers_reached(Team& team, net::Sequence call, const plan::Stage& stage);
  cuda::Ticket launch(const plan::Stage& stage);
  void enqueue(const plan::Move& move);
  kernels::Cursor cursor_at(size_t operand) const;
  void raise_ticks(Team& team, net::Sequence call);

  const Signature& call_;
  const Residency& residency_;
  BoundPlan bound_;
  Transfers transfers_{bound_.plan};

  cuda::Resources* resources_ = nullptr;  // null if the plan has no move
  cuda::Launcher* launcher_ = nullptr;
  std::vector<size_t> first_region_;  // by rank, in bases_
  std::vector<uint64_t> bases_;       // 0 until mapped
  std::vector<cuda::Mapping> mappings_;
  bool closes_mappings_ = false;
  int last_owner_ = 0;
  uint32_t last_region_ = 0;

  size_t next_stage_ = 0;
  cuda::Ticket last_ticket_ = 0;
  std::vector<Signal> signals_;
  size_t next_signal_ = 0;
};

}  // namespace rondo::engine
