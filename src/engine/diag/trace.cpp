#include "engine/diag/trace.h"

#include <nvtx3/nvToolsExt.h>

#include <algorithm>
#include <utility>

namespace rondo::engine {
namespace {

constexpr const char* kPhaseNames[] = {"wait for stream", "wait for ranks",     "plan",
                                       "transfer",        "stage through host", "set up"};

// Null without a profiler, and NVTX then does nothing.
nvtxDomainHandle_t domain = nullptr;

// Not a range that is pushed and popped, since calls overlap and move between threads.
nvtxRangeId_t start_range(const char* name, uint64_t bytes) {
  nvtxEventAttributes_t event{};
  event.version = NVTX_VERSION;
  event.size = sizeof(event);
  event.messageType = NVTX_MESSAGE_TYPE_ASCII;
  event.message.ascii = name;
  event.payloadType = NVTX_PAYLOAD_TYPE_UNSIGNED_INT64;
  event.payload.ullValue = bytes;
  return nvtxDomainRangeStartEx(domain, &event);
}

}  // namespace

void Trace::set_up() {
  domain = nvtxDomainCreateA("Rondo");
  wanted = domain != nullptr || profile.is_on();
}

void Trace::open(const Call& call, Phase phase) {
  call_ = &call;
  path_.clear();
  call_range_ = start_range(name_of(call.signature.collective, call.signature.form).c_str(),
                            call.largest_buffer());
  since_ = Clock::now();
  if (!call.on_host) profile.call_begins(since_);
  start_phase(phase);
}

void Trace::change(Phase phase) {
  end_phase();
  start_phase(phase);
}

void Trace::close() {
  end_phase();
  nvtxDomainRangeEnd(domain, call_range_);
  const Call& call = *std::exchange(call_, nullptr);
  if (call.on_host) return;
  profile.call_ends(since_);
  const Times times = std::exchange(times_, {});
  if (path_.empty()) {
    // The initialisation of a persistent request is the set-up of its first start.
    times_.set_up = times.set_up + times.without_set_up();
  } else if (profile.is_on()) {
    CallKind kind = kind_of(call, std::move(path_));
    kind.scratch = scratch_;
    profile.add(kind, call.largest_buffer(), times);
  }
}

void Trace::start_phase(Phase phase) {
  phase_ = phase;
  is_set_up_ = phase == Phase::kSetUp;
  phase_range_ = start_range(kPhaseNames[static_cast<size_t>(phase)], call_->largest_buffer());
}

void Trace::end_phase() {
  nvtxDomainRangeEnd(domain, phase_range_);
  const Clock::time_point now = Clock::now();
  Clock::duration& total = is_set_up_                      ? times_.set_up
                           : phase_ == Phase::kAwaitRanks  ? times_.peers
                           : phase_ == Phase::kAwaitStream ? times_.stream
                                                           : times_.transfer;
  total += now - std::exchange(since_, now);
}

CallKind kind_of(const Call& call, std::string path) {
  const auto has_derived_type = [](const std::vector<Block>& blocks) {
    return std::any_of(blocks.begin(), blocks.end(),
                       [](const Block& block) { return block.type != nullptr; });
  };
  CallKind kind{call.signature.collective, call.signature.form, call.signature.reduction,
                std::move(path)};
  kind.derived_type =
      !call.traits().reduces() && (has_derived_type(call.inputs) || has_derived_type(call.outputs));
  return kind;
}

}  // namespace rondo::engine
