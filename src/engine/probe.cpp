#include "engine/probe.h"

#include <cstring>

#include "base/log.h"
#include "base/random.h"
#include "cuda/resources.h"
#include "topo/machine.h"

namespace rondo::engine {
namespace {

// A launcher's verdict: a bit for each GPU that it cannot use. Beyond these, GPUs share bits.
constexpr int kGpuBits = 63;
constexpr uint64_t kGiven = uint64_t{1} << kGpuBits;

uint64_t bit_of_gpu(int gpu) { return uint64_t{1} << gpu % kGpuBits; }

enum Word : size_t { kOwnPattern, kTheirPattern, kEcho, kWords };

void copy_word(cuda::Launcher& launcher, uint64_t from, uint64_t to) {
  uint64_t addresses[] = {from, to};
  launcher.combine({}, sizeof(uint64_t), {addresses, std::size(addresses)}, 1, false);
}

void finish(cuda::Launcher& launcher) {
  launcher.submit();
  RONDO_CUDA_OR_DECLINE(ipc, cuStreamSynchronize, launcher.stream());
}

}  // namespace

void Probe::start(Team& team, cuda::Context* context) {
  team_ = &team;
  context_ = team.topology().launches(team.rank()) ? context : nullptr;
  sequence_ = team.cards().reserve();
  phase_ = Phase::kPost;
  obstacle_ = Fallback::kNone;
}

bool Probe::advance(net::Sequence call) {
  net::Channel& cards = team_->cards();
  if (phase_ == Phase::kPost) {
    if (!cards.can_post(sequence_)) return false;
    const Card card = own_card();
    cards.post(sequence_, {reinterpret_cast<const std::byte*>(&card), sizeof(card)});
    phase_ = Phase::kTry;
  }
  if (phase_ == Phase::kTry) {
    if (!cards.all_posted(sequence_)) return false;
    for (int gpu = 0; gpu < team_->topology().gpus() && obstacle_ == Fallback::kNone; ++gpu) {
      obstacle_ = std::min(card_of(gpu).obstacle, Fallback::k_busy);
      if (deserves_notice(obstacle_) && team_->topology().launcher_of(gpu) == team_->rank()) {
        notice(obstacle_, trouble_);
      }
    }
    const bool tries = context_ != nullptr && obstacle_ == Fallback::kNone;
    cards.set_verdict(sequence_, kGiven | (tries ? try_links() : 0));
    phase_ = Phase::kCollect;
  }
  for (int rank = 0; rank < team_->size(); ++rank) {
    if (cards.verdict(rank, sequence_) == 0) return false;
  }
  if (obstacle_ == Fallback::kNone) collect(call);
  cards.retire(sequence_);
  release();
  return true;
}

void Probe::release() {
  target_.release();
  if (words_.memory) context_->resources().pinned.give_back(std::exchange(words_, {}));
}

// The pattern comes first, then a word for each GPU to write to.
Card Probe::own_card() {
  Card card;
  if (context_ == nullptr) return card;
  try {
    const cuda::Scope scope(*context_);
    cuda::Resources& resources = context_->resources();
    resources.kernels.require();
    const uint64_t bytes = (1 + static_cast<uint64_t>(team_->topology().gpus())) * sizeof(uint64_t);
    target_ = resources.scratch.lend(bytes, bytes);
    words_ = resources.pinned.take(kWords * sizeof(uint64_t));
    if (!words_.memory) throw Declined(Fallback::k_memory, "cuMemAllocHost failed");
    if (!context_->exports().describe(target_.allocation(), cuda::Region::kForGood, card.region)) {
      throw Declined(Fallback::k_ipc, "cuIpcGetMemHandle failed");
    }
    card.offset = target_.address() - card.region.base;
    auto* const words = static_cast<uint64_t*>(words_.memory.get());
    card.pattern = words[kOwnPattern] = random_token();
    copy_word(resources.launcher, reinterpret_cast<uint64_t>(words), target_.address());
    finish(resources.launcher);
    // Up to three GPUs make the same ring in any order, and hwloc is slow to load.
    const auto address = team_->topology().gpus() > 3 ? context_->address() : std::nullopt;
    if (address) card.position = topo::Machine::here().position_of(*address);
  } catch (const std::exception& error) {
    const auto* declined = dynamic_cast<const Declined*>(&error);
    card.obstacle = declined != nullptr ? declined->reason() : Fallback::k_kernels;
    trouble_ = error.what();
  }
  return card;
}

uint64_t Probe::try_links() {
  const plan::Topology& topology = team_->topology();
  const cuda::Scope scope(*context_);
  uint64_t failures = 0;
  for (int gpu = 0; gpu < topology.gpus(); ++gpu) {
    if (topology.launcher_of(gpu) == team_->rank()) continue;
    try {
      try_link(topology.gpu_of(team_->rank()), card_of(gpu));
    } catch (const std::exception& error) {
      failures |= bit_of_gpu(gpu);
      trouble_ = error.what();
    }
  }
  return failures;
}

void Probe::try_link(int gpu, const Card& card) {
  const uint64_t bytes = (2 + static_cast<uint64_t>(gpu)) * sizeof(uint64_t);
  if (card.offset > card.region.size || bytes > card.region.size - card.offset) {
    throw Declined(Fallback::k_ipc, "a peer's message is corrupt");
  }
  cuda::Resources& resources = context_->resources();
  const cuda::Mapping mapping = resources.mappings.open(card.region);
  const uint64_t theirs = mapping->address() + card.offset;
  const uint64_t echo = theirs + (1 + static_cast<uint64_t>(gpu)) * sizeof(uint64_t);
  auto* const words = static_cast<uint64_t*>(words_.memory.get());
  const auto address_of = [&](Word word) { return reinterpret_cast<uint64_t>(words + word); };
  words[kTheirPattern] = words[kEcho] = 0;
  copy_word(resources.launcher, theirs, address_of(kTheirPattern));
  copy_word(resources.launcher, address_of(kOwnPattern), echo);
  resources.launcher.submit();
  copy_word(resources.launcher, echo, address_of(kEcho));
  finish(resources.launcher);
  if (words[kTheirPattern] != card.pattern || words[kEcho] != words[kOwnPattern]) {
    throw Declined(Fallback::k_ipc, "data does not arrive intact through the mapping");
  }
}

Card Probe::card_of(int gpu) const {
  Card card;
  std::memcpy(&card, team_->cards().message(team_->topology().launcher_of(gpu), sequence_),
              sizeof(card));
  return card;
}

void Probe::collect(net::Sequence call) {
  const plan::Topology& topology = team_->topology();
  team_->plans().clear();
  for (int gpu = 0; gpu < topology.gpus(); ++gpu) {
    const int launcher = topology.launcher_of(gpu);
    const uint64_t failures = team_->cards().verdict(launcher, sequence_);
    team_->links().record_position(gpu, card_of(gpu).position);
    for (int other = 0; other < topology.gpus(); ++other) {
      if (other == gpu) continue;
      if ((failures & bit_of_gpu(other)) == 0) {
        team_->links().record(gpu, other, true, call);
      } else {
        team_->cut(gpu, other, call, trouble_);
      }
    }
  }
}

}  // namespace rondo::engine
