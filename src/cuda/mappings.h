// The importer's side of CUDA IPC: peers' allocations that are mapped here.
#pragma once

#include <map>
#include <memory>

#include "cuda/shareable.h"

namespace rondo::cuda {

// This allocation cannot be mapped here, though others of its owner's can.
class Unmappable : public NeedsFallback {
 public:
  explicit Unmappable(const std::string& detail) : NeedsFallback(Fallback::k_busy, detail) {}
};

// It can be mapped once its owner has sent the file descriptors for it.
class NeedsFiles : public Unmappable {
 public:
  NeedsFiles() : Unmappable("its file descriptors have not arrived") {}
};

class Mapped {
 public:
  Mapped(Context& context, uint64_t bytes) : context_(context), bytes_(bytes) {}
  ~Mapped();
  Mapped(const Mapped&) = delete;
  Mapped& operator=(const Mapped&) = delete;

  CUdeviceptr address() const { return import_.address; }
  // Whether it stays open between calls.
  bool is_kept() const { return kept_; }
  bool is_intact() const { return import_.is_intact(); }
  void touch() { used_ = true; }

 private:
  friend class Mappings;

  // Returns whether the line is still granted.
  bool hold(std::shared_ptr<Ledger> ledger, const Region& region);

  Context& context_;
  uint64_t bytes_;
  Import import_;
  std::shared_ptr<Ledger> ledger_;  // null unless it holds a line
  Ledger::Line line_ = 0;
  bool kept_ = false;
  bool is_overwritten_ = false;  // the owner has another allocation at its address
  bool used_ = true;             // since the last sweep
};

// A mapping stays open while a call or request holds it, or while it is kept. It then goes to the
// context's backlog.
using Mapping = std::shared_ptr<Mapped>;

class Mappings {
 public:
  explicit Mappings(Context& context) : context_(context) {}

  // Throws NeedsFiles, Unmappable or NeedsFallback.
  Mapping open(const Region& region, const net::Letter* files = nullptr);
  // Whether open() would throw NeedsFiles.
  bool lacks_files_for(const Region& region) const {
    return region.needs_files() && !find(region) && !is_refused(region);
  }
  // For a while, open() will not try it.
  void refuse(const Region& region) { refused_[{region.owner, region.id}] = Clock::now(); }
  // Stops keeping those whose owners have revoked them. It is quick if there are none.
  void trim();
  // The same, and for those unused for coll_rondo_mapping_timeout.
  void sweep(Clock::time_point now);
  void keep_none();

 private:
  struct Entry {
    uint64_t id;
    uint64_t size;
    Mapping::weak_type mapping;
    Mapping kept;
    Clock::time_point last_use;
  };
  // By owner, then by address in the owner. Runs of chunks may overlap, so they go by their id.
  using Entries = std::map<std::pair<uint64_t, uint64_t>, Entry>;
  struct KnownLedger {
    std::shared_ptr<Ledger> ledger;
    uint64_t revocations;  // when it was last looked at
  };

  static Entries::key_type key_of(const Region& region);
  Mapping find(const Region& region) const;
  bool is_refused(const Region& region) const {
    return refused_.count({region.owner, region.id}) != 0;
  }
  Import map(const Region& region, const net::Letter* files);
  CUdeviceptr open_handle(const Region& region);
  void require_room_to_close(const Region& region);
  bool may_keep(Mapped& mapped, const Region& region);
  std::shared_ptr<Ledger> ledger_at(const net::SegmentAddress& address);
  void forget_unused_ledgers();
  void drop_overlapping(const Region& region);
  template <class Predicate>
  void stop_keeping_if(const Predicate& predicate);

  Context& context_;
  Entries entries_;
  std::vector<KnownLedger> ledgers_;
  // By owner and id: what could not be opened lately. Trying again would drop all other mappings.
  std::map<std::pair<uint64_t, uint64_t>, Clock::time_point> refused_;
};

}  // namespace rondo::cuda
