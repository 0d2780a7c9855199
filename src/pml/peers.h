// The other processes of the job. One is *near* if a channel leads to it, and *far* otherwise.
//
// Each process has an inbox: a segment with a channel for every process of its node. A sender joins
// it before its first message, and so before any marker.
#pragma once

#include "pml/inlet.h"
#include "pml/outlet.h"

namespace rondo::pml {

class Peers {
 public:
  // Makes the inbox and posts its address. Without one, all senders take this process for far.
  Peers();
  // Due once the size of the job is known.
  void expect(int processes);

  // Both are null for a far process. They take the lock only at a first meeting.
  Outlet* outlet_to(int process) {
    if (process < 0) return nullptr;
    const Known& known = known_[static_cast<size_t>(process)];
    return known.is_tried.load(std::memory_order_acquire) ? known.outlet : join(process);
  }
  Inlet* inlet_from(int process) {
    if (process < 0) return nullptr;
    const std::atomic<Inlet*>& inlet = known_[static_cast<size_t>(process)].inlet;
    if (inlet.load(std::memory_order_acquire) == nullptr && has_newcomers()) admit_newcomers();
    return inlet.load(std::memory_order_acquire);
  }

  // The rest need the lock.

  // Whether a process is known to have this component on.
  bool takes_announcements(int process);
  bool is_on_node(int process);
  const std::vector<std::unique_ptr<Outlet>>& outlets() const { return outlets_; }
  const std::vector<std::unique_ptr<Inlet>>& inlets() const { return inlets_; }
  bool has_newcomers() const {
    return inbox_ && joined().load(std::memory_order_relaxed) != admitted_.load();
  }
  void admit_newcomers();

 private:
  struct Known {
    std::atomic<bool> is_tried{false};
    std::optional<bool> is_on_node;
    std::optional<bool> takes_announcements;
    Outlet* outlet = nullptr;
    std::atomic<Inlet*> inlet{nullptr};
  };

  std::atomic<uint32_t>& joined() const {
    return *reinterpret_cast<std::atomic<uint32_t>*>(inbox_->data());
  }
  Outlet* join(int process);
  std::unique_ptr<Outlet> open_outlet(int process);

  const int self_;
  const uint32_t seats_;
  std::unique_ptr<net::Segment> inbox_;
  std::atomic<uint32_t> admitted_{0};
  std::vector<Known> known_;
  std::vector<std::unique_ptr<Outlet>> outlets_;
  std::vector<std::unique_ptr<Inlet>> inlets_;
};

// From MPI_Init to MPI_Finalize.
inline Peers* peers = nullptr;

}  // namespace rondo::pml
