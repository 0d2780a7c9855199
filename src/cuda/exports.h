// The owner's side of CUDA IPC: describing allocations to peers, and deciding which of them peers
// may keep mapped between calls.
#pragma once

#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "cuda/ledger.h"
#include "cuda/pointer.h"

namespace rondo::cuda {

class Context;

struct Region {
  // In place of a line: it is unmapped before the blocking call that uses it returns.
  static constexpr Ledger::Line kForNow = Ledger::kLines;
  // It stays mapped as long as a persistent request uses it.
  static constexpr Ledger::Line kForRequest = Ledger::kLines + 2;
  // It is Rondo's own, and never freed.
  static constexpr Ledger::Line kForGood = Ledger::kLines + 1;

  uint64_t owner;  // a random number that names the process
  uint64_t id;
  uint64_t base;
  uint64_t size;
  Ledger::Line line;
  net::SegmentAddress ledger;
  uint64_t sharing;       // a Sharing
  CUipcMemHandle handle;  // or a pool's description of the allocation; chunks have none

  bool is(Sharing kind) const { return sharing == static_cast<uint64_t>(kind); }
  bool needs_files() const { return !is(Sharing::kLegacyIpc); }
};

// A handle exposes whole pages, and a mapping keeps them alive.
constexpr uint64_t kGpuPage = uint64_t{2} << 20;

class Exports {
 public:
  // Small allocations share a page. A mapping of one that has been freed keeps the whole importing
  // process from opening its successor, and UCX ends the job when that happens to it.
  static bool may_offer(const Allocation& allocation);

  static inline int processes_on_node = 1;

  // `limit` is for the whole GPU.
  Exports(const Context& context, uint64_t limit) : context_(context), limit_(limit) {}
  ~Exports();
  Exports(const Exports&) = delete;
  Exports& operator=(const Exports&) = delete;

  // Whether an earlier call than `call`, a serial number, has used the allocation.
  bool has_met_before(const Allocation& allocation, uint64_t call);
  // The allocation's line, or Region::kForNow if there is no room for it.
  Ledger::Line grant(const Allocation& allocation);
  // False if the driver will not export the allocation.
  bool describe(const Allocation& allocation, Ledger::Line line, Region& region);
  // Both of those, for an allocation that peers may map through CUDA IPC and keep. Otherwise
  // nothing.
  std::optional<Region> keepable_region(const Allocation& allocation);

  // The limit is shared among the node's processes, but for those known to use other GPUs.
  void note_elsewhere(int processes) { elsewhere_ = std::max(elsewhere_, processes); }
  int sharers() const { return std::max(1, processes_on_node - elsewhere_); }
  uint64_t share_of_limit() const { return limit_ / static_cast<uint64_t>(sharers()); }
  // Revokes what has been freed, and what no longer fits.
  void sweep();

 private:
  struct Grant {
    Allocation allocation;
    Ledger::Line line;
    bool used = true;   // since the last sweep
    bool idle = false;  // in the period before that
  };
  using Grants = std::unordered_map<uint64_t, Grant>;

  uint64_t budget() const;
  std::optional<CUipcMemHandle> handle_of(const Allocation& allocation);
  bool has_room(uint64_t bytes);
  bool make_room(uint64_t bytes, bool look_for_freed);
  void look_at_free_memory();
  void fit_budget();
  template <class Predicate>
  void revoke_if(const Predicate& predicate);

  const Context& context_;
  uint64_t limit_;
  uint64_t free_memory_ = 0;
  int elsewhere_ = 0;

  std::unique_ptr<Ledger> ledger_;  // made with the first grant
  Grants grants_;                   // by buffer id, as are the next two
  std::unordered_map<uint64_t, CUipcMemHandle> handles_;
  std::unordered_map<uint64_t, uint64_t> first_calls_;
  std::vector<Ledger::Line> spare_lines_;
  std::vector<std::pair<Ledger::Line, uint64_t>> revoked_;  // with their bytes, while still held
  uint64_t granted_bytes_ = 0;
  uint64_t revoked_bytes_ = 0;
};

}  // namespace rondo::cuda
