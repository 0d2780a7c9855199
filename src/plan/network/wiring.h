// The vocabulary of plans that use the network. All data crosses it through this rank's wire slots:
// a stage reads what it receives from one, and writes what it sends into another. The slots are
// used in turn, and this class adds the waits that make it safe to reuse them.
#pragma once

#include <array>

#include "plan/network/site.h"
#include "plan/plan.h"

namespace rondo::plan {

class Wiring {
 public:
  // Slots in each direction, and so the most transfers that can be under way.
  static constexpr uint32_t kWindow = 8;

  Wiring(const Site& site, Plan& plan) : site_(site), plan_(plan) {
    plan.clear();
    plan.interleaves = site.locals().size() > 1;
  }

  const Site& site() const { return site_; }

  // Its tick is its number, counted from 1.
  void stage();
  // Until that rank of the node has completed so many stages.
  void wait(int rank, Tick stages);
  // The stage waits for this message, and is the only one to read it.
  Operand receive(int peer, uint64_t bytes);
  // The message leaves when the stage is complete.
  Operand send(int peer, uint64_t bytes);
  // A slot that is neither sent nor received.
  Operand spare(uint64_t bytes) { return slot(2 * kWindow, bytes); }

  Operand input(int rank, size_t block, uint64_t offset) const {
    return {local(rank), Space::kInput, static_cast<uint32_t>(block), offset};
  }
  Operand output(int rank, size_t block, uint64_t offset) const {
    return {local(rank), Space::kOutput, static_cast<uint32_t>(block), offset};
  }

  // A move's sources, then its destinations. One with no destination or no byte is dropped.
  void from(const Operand& operand) { sources_.push_back(operand); }
  void to(const Operand& operand) { destinations_.push_back(operand); }
  void move(uint64_t bytes, Combine combine = Combine::kAll);

  // Ends the plan, once the other ranks of the node are done with this one's buffers.
  void finish();

 private:
  int32_t local(int rank) const {
    return site_.first_local + static_cast<int32_t>(site_.job.nodes.index_of(rank));
  }
  Operand slot(uint32_t index, uint64_t bytes);

  const Site& site_;
  Plan& plan_;
  std::array<uint32_t, kWindow> read_by_{};  // for each receive slot, the stages up to its reader
  std::vector<Operand> sources_;
  std::vector<Operand> destinations_;
};

inline Operand operator+(Operand operand, uint64_t bytes) {
  operand.offset += bytes;
  return operand;
}

}  // namespace rondo::plan
