#include "engine/trace.h"

#include <nvtx3/nvToolsExt.h>

#include <utility>

#include "base/parameters.h"

namespace rondo::engine {
namespace {

constexpr const char* kStageNames[] = {"wait for stream", "wait for ranks", "plan", "transfer",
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

void Trace::open(const Call& call, Stage stage) {
  call_ = &call;
  times_ = {};
  path_.clear();
  call_range_ = start_range(name_of(call.signature.collective, call.signature.form).c_str(),
                            call.largest_buffer());
  since_ = Clock::now();
  start_stage(stage);
}

void Trace::change(Stage stage) {
  end_stage();
  start_stage(stage);
}

void Trace::close() {
  end_stage();
  nvtxDomainRangeEnd(domain, call_range_);
  const Call& call = *std::exchange(call_, nullptr);
  if (!parameters.report || path_.empty() || call.on_host) return;
  profile.add(call.signature.collective, call.signature.form, call.largest_buffer(), path_, times_);
}

void Trace::start_stage(Stage stage) {
  stage_ = stage;
  stage_range_ = start_range(kStageNames[static_cast<size_t>(stage)], call_->largest_buffer());
}

void Trace::end_stage() {
  nvtxDomainRangeEnd(domain, stage_range_);
  const Clock::time_point now = Clock::now();
  Clock::duration& total = stage_ == Stage::kAwaitRanks    ? times_.peers
                           : stage_ == Stage::kAwaitStream ? times_.stream
                                                           : times_.transfer;
  total += now - std::exchange(since_, now);
}

}  // namespace rondo::engine
