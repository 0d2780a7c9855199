#include "engine/team/link_probe.h"

#include <chrono>
#include <cstring>

#include "base/log.h"
#include "base/random.h"
#include "cuda/nvlink.h"
#include "topo/machine.h"

namespace rondo::engine {
namespace {

// A status has two bits for each GPU: whether the launcher cannot use it, and whether its link is
// slow. Beyond these, GPUs share bits.
constexpr int kGpuBits = 31;
constexpr uint64_t kProbed = uint64_t{1} << 2 * kGpuBits;

uint64_t failure_bit(int gpu) { return uint64_t{1} << gpu % kGpuBits; }
uint64_t slowness_bit(int gpu) { return failure_bit(gpu) << kGpuBits; }

// Enough to hide the time of a launch.
constexpr uint64_t kTimedBytes = 8 << 20;

struct ProbeWords {
  uint64_t own_pattern;
  uint64_t their_pattern;
  uint64_t echo;
};

void copy_words(cuda::Launcher& launcher, uint64_t from, uint64_t to,
                uint64_t bytes = sizeof(uint64_t)) {
  uint64_t addresses[] = {from, to};
  launcher.combine({}, bytes, {addresses, std::size(addresses)}, 1, false);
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

// The pattern comes first, then a word for each GPU to write to. A timed read goes from the first
// half of a peer's scratch to the second of this rank's.
void LinkProbe::make_target() {
  const cuda::Scope scope(*context_);
  cuda::Resources& resources = context_->resources();
  resources.kernels.require();
  const uint64_t bytes = (1 + gpus_.gpus.size()) * sizeof(uint64_t);
  for (const GpuName& gpu : gpus_.gpus)
    nvlink_.push_back(cuda::has_nvlink(context_->device(), gpu.first));
  const bool sees_all = std::count(nvlink_.begin(), nvlink_.end(), std::nullopt) == 0;
  scratch_ = resources.scratch.lend(sees_all ? bytes : 2 * kTimedBytes, bytes);
  own_.bytes = scratch_.bytes();
  words_ = resources.bounce.take(sizeof(ProbeWords), cuda::BounceKind::kStaging);
  if (!context_->exports().describe(scratch_.allocation(), cuda::Region::kForGood, own_.region)) {
    throw NeedsFallback(Fallback::k_ipc, "cuIpcGetMemHandle failed");
  }
  own_.offset = scratch_.address() - own_.region.base;
  own_.pattern = static_cast<ProbeWords*>(words_->data)->own_pattern = random_token();
  copy_words(resources.launcher, words_->kernel_address, scratch_.address());
  finish(resources.launcher);
  // On one node, up to three GPUs make the same ring in any order, and hwloc is slow to load.
  const bool place_matters = gpus_.gpus.size() > 3 || !slot_.team().is_whole();
  if (const auto address = place_matters ? context_->address() : std::nullopt) {
    const topo::Machine& machine = topo::Machine::here();
    own_.place = {machine.position_of(*address), machine.location_of(*address).socket};
  }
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

// Each launcher begins with another GPU, so that they seldom share a link while they time it.
uint64_t LinkProbe::try_links() {
  const cuda::Scope scope(*context_);
  const int gpus = gpus_.topology.gpus();
  uint64_t findings = 0;
  for (int ahead = 1; ahead < gpus; ++ahead) {
    const int gpu = (gpus_.topology.gpu_of(slot_.team().rank()) + ahead) % gpus;
    try {
      try_link(target_of(gpu));
      const std::optional<bool> known = nvlink_[static_cast<size_t>(gpu)];
      if (!(known ? *known : reads_fast(target_of(gpu)))) findings |= slowness_bit(gpu);
    } catch (const std::exception& error) {
      findings |= failure_bit(gpu);
      trouble_ = error.what();
    }
  }
  return findings;
}

void LinkProbe::try_link(const Target& target) {
  const auto own_gpu = static_cast<uint64_t>(gpus_.topology.gpu_of(slot_.team().rank()));
  const uint64_t echo_offset = (1 + own_gpu) * sizeof(uint64_t);
  if (target.offset > target.region.size || target.bytes > target.region.size - target.offset ||
      echo_offset >= target.bytes) {
    throw NeedsFallback(Fallback::k_ipc, "a peer's message is corrupt");
  }
  cuda::Resources& resources = context_->resources();
  const cuda::Mapping mapping = resources.mappings.open(target.region);
  const uint64_t theirs = mapping->address() + target.offset;
  ProbeWords& words = *static_cast<ProbeWords*>(words_->data);
  const uint64_t ours = words_->kernel_address;
  words.their_pattern = words.echo = 0;
  copy_words(resources.launcher, theirs, ours + offsetof(ProbeWords, their_pattern));
  copy_words(resources.launcher, ours, theirs + echo_offset);
  resources.launcher.submit();
  copy_words(resources.launcher, theirs + echo_offset, ours + offsetof(ProbeWords, echo));
  finish(resources.launcher);
  if (words.their_pattern != target.pattern || words.echo != words.own_pattern) {
    throw NeedsFallback(Fallback::k_ipc, "data does not arrive intact through the mapping");
  }
}

// With too little scratch to tell, the peer's own finding decides.
bool LinkProbe::reads_fast(const Target& target) {
  constexpr double kBeyondPcie = 70e9;  // bytes a second; PCIe 5 has 64
  if (std::min(target.bytes, own_.bytes) < 2 * kTimedBytes) return false;
  cuda::Resources& resources = context_->resources();
  const cuda::Mapping mapping = resources.mappings.open(target.region);
  for (int tries = 0; tries < 3; ++tries) {
    const auto start = std::chrono::steady_clock::now();
    copy_words(resources.launcher, mapping->address() + target.offset,
               scratch_.address() + kTimedBytes, kTimedBytes);
    finish(resources.launcher);
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    if (taken.count() * kBeyondPcie < kTimedBytes) return true;
  }
  return false;
}

void LinkProbe::record() {
  Links& links = slot_.team().links();
  for (int gpu = 0; gpu < gpus_.topology.gpus(); ++gpu) {
    const GpuName& name = gpus_.gpus[static_cast<size_t>(gpu)];
    const int launcher = gpus_.topology.launcher_of(gpu);
    const uint64_t findings = slot_.status(launcher);
    links.record_place(name, target_of(gpu).place);
    bool all_work = true;
    for (int other = 0; other < gpus_.topology.gpus(); ++other) {
      const bool works = (findings & failure_bit(other)) == 0;
      all_work &= works;
      links.record(name, gpus_.gpus[static_cast<size_t>(other)], works,
                   (findings & slowness_bit(other)) != 0, slot_.number());
    }
    if (!all_work && !links.first_trouble)
      links.first_trouble = launcher == slot_.team().rank() ? trouble_ : "";
  }
}

}  // namespace rondo::engine
