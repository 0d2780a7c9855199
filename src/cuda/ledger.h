// Where an owner and its importers keep track of which of its allocations stay mapped between
// calls. A mapping keeps memory alive after its owner has freed it, and only the owner can bound
// that over all importers, of whichever communicator.
//
// The owner grants a line to an allocation. An importer that keeps a mapping holds the line, and
// lets go when it finds the grant revoked. The owner counts the bytes until all have let go.
#pragma once

#include <atomic>

#include "net/segment.h"

namespace rondo::cuda {

class Ledger {
 public:
  using Line = uint64_t;
  static constexpr Line kLines = 1024;

  // Both throw NeedsFallback.
  Ledger() : segment_(sizeof(Page)) {}
  explicit Ledger(const net::SegmentAddress& address) : segment_(address, sizeof(Page)) {}

  const net::SegmentAddress& address() const { return segment_.address(); }

  // Sequentially consistent: each side writes its word and then reads the other's, so an importer
  // either sees the revocation or is seen to hold the line.

  void grant(Line line, uint64_t id) { page().lines[line].id = id; }
  void revoke(Line line) {
    page().lines[line].id = 0;
    ++page().revocations;
  }
  bool is_held(Line line) const { return page().lines[line].holders != 0; }

  // Due before grants(), and undone by let_go() whatever that says.
  void hold(Line line) { ++page().lines[line].holders; }
  void let_go(Line line) { --page().lines[line].holders; }
  bool grants(Line line, uint64_t id) const { return page().lines[line].id == id; }
  bool is_revoked(Line line) const { return page().lines[line].id == 0; }
  uint64_t revocations() const { return page().revocations; }

 private:
  struct Page {
    std::atomic<uint64_t> revocations;
    struct {
      std::atomic<uint64_t> id;  // of the allocation, or 0
      std::atomic<uint64_t> holders;
    } lines[kLines];
  };

  Page& page() const { return *reinterpret_cast<Page*>(segment_.data()); }

  net::Segment segment_;
};

}  // namespace rondo::cuda
