#include "engine/team/link_probe.h"

#include <cstring>

#include "base/log.h"
#include "base/random.h"
#include "topo/machine.h"

namespace rondo::engine {
namespace {

// A status has a bit for each GPU that the launcher cannot use. Beyond these, GPUs share bits.
constexpr int kGpuBits = 63;
constexpr uint64_t kProbed = uint64_t{1} << kGpuBits;

uint64_t bit_of_gpu(int gpu) { return uint64_t{1} << gpu % kGpuBits; }

struct ProbeWords {
  uint64_t own_pattern;
  uint64_t their_pattern;
  uint64_t echo;
};

void copy_word(cuda::Launcher& launcher, uint64_t from, uint64_t to) {
  uint64_t addresses[] = {from, to};
  launcher.combine({}, sizeof(uint64_t), {addresses, std::size(addresses)}, 1, false);
}

void finish(cuda::Launcher& launcher) {
  launcher.submit();
  RONDO_CUDA_OR_FALL_BACK(ipc, cuStreamSynchronize, launcher.stream());
}

}  // namespace

LinkProbe::LinkProbe(Slot& slot, Arrangement gpus, cuda::Context* context)
    : slot_(slot),
      gpus_(std::move(gpus)),
      context_(gpus_.topology.launches(slot.team().rank()) ? context : nullptr) {
  try {
    if (context_ != nullptr) make_target();
  } catch (const std::exception& error) {
    const auto* known = dynamic_cast<const NeedsFallback*>(&error);
    own_.fallback = known != nullptr ? known->reason() : Fallback::k_kernels;
    trouble_ = error.what();
  }
}

// The pattern comes first, then a word for each GPU to write to.
void LinkProbe::make_target() {
  const cuda::Scope scope(*context_);
  cuda::Resources& resources = context_->resources();
  resources.kernels.require();
  const uint64_t bytes = (1 + gpus_.gpus.size()) * sizeof(uint64_t);
  scratch_ = resources.scratch.lend(bytes, bytes);
  words_ = resources.bounce.take(sizeof(ProbeWords), cuda::BounceKind::kStaging);
  if (!context_->exports().describe(scratch_.allocation(), cuda::Region::kForGood, own_.region)) {
    throw NeedsFallback(Fallback::k_ipc, "cuIpcGetMemHandle failed");
  }
  own_.offset = scratch_.address() - own_.region.base;
  own_.pattern = static_cast<ProbeWords*>(words_->data)->own_pattern = random_token();
  copy_word(resources.launcher, words_->kernel_address, scratch_.address());
  finish(resources.launcher);
  // Up to three GPUs make the same ring in any order, and hwloc is slow to load.
  const auto address = gpus_.gpus.size() > 3 ? context_->address() : std::nullopt;
  if (address) own_.position = topo::Machine::here().position_of(*address);
}

bool LinkProbe::advance() {
  const int rank = slot_.team().rank();
  const Span<const std::byte> target(reinterpret_cast<const std::byte*>(&own_), sizeof(own_));
  if ((!slot_.is_posted() && !slot_.try_post(target, false)) || !slot_.all_posted()) return false;
  if (slot_.status(rank) == 0) {
    for (int gpu = 0; gpu < gpus_.topology.gpus() && fallback_ == Fallback::kNone; ++gpu) {
      fallback_ = fallback_of(static_cast<uint64_t>(target_of(gpu).fallback));
      if (deserves_notice(fallback_) && gpus_.topology.launcher_of(gpu) == rank)
        notice(fallback_, trouble_);
    }
    const bool tries = context_ != nullptr && fallback_ == Fallback::kNone;
    slot_.post_status(kProbed | (tries ? try_links() : 0));
  }
  for (int other = 0; other < slot_.team().size(); ++other) {
    if (slot_.status(other) == 0) return false;
  }
  if (fallback_ == Fallback::kNone) record();
  return true;
}

LinkProbe::Target LinkProbe::target_of(int gpu) const {
  Target target;
  std::memcpy(&target, slot_.message(gpus_.topology.launcher_of(gpu)), sizeof(target));
  return target;
}

uint64_t LinkProbe::try_links() {
  const cuda::Scope scope(*context_);
  uint64_t failures = 0;
  for (int gpu = 0; gpu < gpus_.topology.gpus(); ++gpu) {
    try {
      if (gpus_.topology.launcher_of(gpu) != slot_.team().rank()) try_link(target_of(gpu));
    } catch (const std::exception& error) {
      failures |= bit_of_gpu(gpu);
      trouble_ = error.what();
    }
  }
  return failures;
}

void LinkProbe::try_link(const Target& target) {
  const auto own_gpu = static_cast<uint64_t>(gpus_.topology.gpu_of(slot_.team().rank()));
  const uint64_t echo_offset = (1 + own_gpu) * sizeof(uint64_t);
  if (target.offset > target.region.size || echo_offset >= target.region.size - target.offset) {
    throw NeedsFallback(Fallback::k_ipc, "a peer's message is corrupt");
  }
  cuda::Resources& resources = context_->resources();
  const cuda::Mapping mapping = resources.mappings.open(target.region);
  const uint64_t theirs = mapping->address() + target.offset;
  ProbeWords& words = *static_cast<ProbeWords*>(words_->data);
  const uint64_t ours = words_->kernel_address;
  words.their_pattern = words.echo = 0;
  copy_word(resources.launcher, theirs, ours + offsetof(ProbeWords, their_pattern));
  copy_word(resources.launcher, ours, theirs + echo_offset);
  resources.launcher.submit();
  copy_word(resources.launcher, theirs + echo_offset, ours + offsetof(ProbeWords, echo));
  finish(resources.launcher);
  if (words.their_pattern != target.pattern || words.echo != words.own_pattern) {
    throw NeedsFallback(Fallback::k_ipc, "data does not arrive intact through the mapping");
  }
}

void LinkProbe::record() {
  Links& links = slot_.team().links();
  for (int gpu = 0; gpu < gpus_.topology.gpus(); ++gpu) {
    const GpuName& name = gpus_.gpus[static_cast<size_t>(gpu)];
    const int launcher = gpus_.topology.launcher_of(gpu);
    const uint64_t failures = slot_.status(launcher) & ~kProbed;
    links.record_position(name, target_of(gpu).position);
    for (int other = 0; other < gpus_.topology.gpus(); ++other) {
      const bool works = (failures & bit_of_gpu(other)) == 0;
      links.record(name, gpus_.gpus[static_cast<size_t>(other)], works, slot_.number());
    }
    if (failures != 0 && !links.first_trouble)
      links.first_trouble = launcher == slot_.team().rank() ? trouble_ : "";
  }
}

}  // namespace rondo::engine
