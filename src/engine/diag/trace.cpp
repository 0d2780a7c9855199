#include "engine/diag/trace.h"

#include <nvtx3/nvToolsExt.h>

#include <utility>

#include "base/parameters.h"

namespace rondo::engine {
namespace {

constexpr const char* kPhaseNames[] = {"wait for stream", "wait for ranks", "plan", "transfer",
                                       "stage through host"};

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
  wanted = domain != nullptr || parameters.report;
}

void Trace::open(const Call& call, Phase phase) {
  call_ = &call;
  times_ = {};
  path_.clear();
  call_range_ = start_range(name_of(call.signature.collective, call.signature.form).c_str(),
                            call.largest_buffer());
  since_ = Clock::now();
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
  if (!parameters.report || path_.empty() || call.on_host) return;
  profile.add(call.signature.collective, call.signature.form, call.largest_buffer(), path_, times_);
}

void Trace::start_phase(Phase phase) {
  phase_ = phase;
  phase_range_ = start_range(kPhaseNames[static_cast<size_t>(phase)], call_->largest_buffer());
}

void Trace::end_phase() {
  nvtxDomainRangeEnd(domain, phase_range_);
  const Clock::time_point now = Clock::now();
  Clock::duration& total = phase_ == Phase::kAwaitRanks    ? times_.peers
                           : phase_ == Phase::kAwaitStream ? times_.stream
                                                           : times_.transfer;
  total += now - std::exchange(since_, now);
}

}  // namespace rondo::engine
