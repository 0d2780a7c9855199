#include "plan/network/wiring.h"

#include <algorithm>

namespace rondo::plan {
namespace {

template <class T>
uint32_t count_of(const std::vector<T>& items) {
  return static_cast<uint32_t>(items.size());
}

}  // namespace

void Wiring::stage() {
  plan_.stages.push_back(
      {count_of(plan_.waits), 0, count_of(plan_.moves), 0, plan_.stages.size() + 1});
}

void Wiring::wait(int rank, Tick stages) {
  plan_.waits.push_back({local(rank), stages});
  ++plan_.stages.back().waits;
}

// Receives take the even slots and sends the odd ones, so that a short plan needs little memory.
Operand Wiring::receive(int peer, uint64_t bytes) {
  const uint32_t turn = count_of(plan_.receives) % kWindow;
  plan_.receives.push_back({bytes, peer, 2 * turn, read_by_[turn]});
  read_by_[turn] = count_of(plan_.stages);
  plan_.stages.back().receives = count_of(plan_.receives);
  return slot(2 * turn, bytes);
}

Operand Wiring::send(int peer, uint64_t bytes) {
  const uint32_t number = count_of(plan_.sends);
  const uint32_t index = 2 * (number % kWindow) + 1;
  plan_.sends.push_back({bytes, peer, index, count_of(plan_.stages)});
  if (number >= kWindow) plan_.stages.back().sends = number - kWindow + 1;
  return slot(index, bytes);
}

Operand Wiring::slot(uint32_t index, uint64_t bytes) {
  constexpr uint64_t kAlignment = 256;
  plan_.slots = std::max(plan_.slots, index + 1);
  plan_.slot_bytes = std::max(plan_.slot_bytes, round_up(bytes, kAlignment));
  return {local(site_.rank), Space::kWire, index, 0};
}

void Wiring::move(uint64_t bytes, Combine combine) {
  if (bytes != 0 && !destinations_.empty()) {
    plan_.moves.push_back(
        {bytes, count_of(plan_.operands), count_of(sources_), count_of(destinations_), combine});
    ++plan_.stages.back().moves;
    plan_.operands.insert(plan_.operands.end(), sources_.begin(), sources_.end());
    plan_.operands.insert(plan_.operands.end(), destinations_.begin(), destinations_.end());
  }
  sources_.clear();
  destinations_.clear();
}

void Wiring::finish() {
  stage();
  plan_.stages.back().tick = kFinished;
  stage();
  Stage& last = plan_.stages.back();
  last.tick = kFinished;
  last.sends = count_of(plan_.sends);
  for (const int rank : site_.locals()) {
    if (rank != site_.rank) wait(rank, kFinished);
  }
}

}  // namespace rondo::plan
