#include "cuda/script_launcher.h"

#include "base/counters.h"

namespace rondo::cuda {

using kernels::Outcome;

void ScriptLauncher::prepare() {
  if (counters_) return;
  const Scope scope(context_);
  queues_[0].stream = context_.streams().get(Stream::kIndependent);
  queues_[kQueues - 1].stream = context_.streams().get(Stream::kAfterLegacy);
  if (!reports_) {
    void* words = nullptr;
    RONDO_CUDA_OR_FALL_BACK(memory, cuMemAllocHost, &words, kQueues * sizeof(kernels::Report));
    reports_ = {context_, words, driver().cuMemFreeHost};
  }
  CUdeviceptr address = 0;
  RONDO_CUDA_OR_FALL_BACK(memory, cuMemAlloc, &address, kQueues * sizeof(uint32_t));
  Owned<CUdeviceptr> words(context_, address, driver().cuMemFree);
  zero(context_, address, kQueues * sizeof(uint32_t));
  counters_ = std::move(words);
}

// Most programs have one call in flight, and so need no further stream.
bool ScriptLauncher::has_stream(State& state) {
  try {
    if (state.stream != nullptr) return true;
    state.own_stream = context_.streams().make(Stream::kIndependent);
    state.stream = state.own_stream.get();
    return true;
  } catch (const NeedsFallback&) {
    return false;
  }
}

std::optional<ScriptLauncher::Queue> ScriptLauncher::launch(Kernel kernel, kernels::Script& script,
                                                            size_t used_bytes, Stream kind) {
  const Scope scope(context_);
  for (Queue queue = 0; queue < kQueues; ++queue) {
    State& state = queues_[queue];
    if ((queue == kQueues - 1) != (kind == Stream::kAfterLegacy)) continue;
    if (state.is_taken || !has_stream(state)) continue;
    report_of(queue) = {Outcome::kRunning, 0};
    script.report = reinterpret_cast<uint64_t>(&report_of(queue));
    script.finished_blocks = counters_.get() + queue * sizeof(uint32_t);
    replays_.launch({kernels_.function(kernel),
                     script.blocks,
                     kernels::kScriptThreads,
                     {reinterpret_cast<const std::byte*>(&script), used_bytes}},
                    state.stream, !script.resumes);
    if (script.resumes) counters.launches_resumed.add();
    state.is_taken = true;
    state.is_settled = false;
    return queue;
  }
  return std::nullopt;
}

// Acquire: what the kernel wrote before its outcome is read or announced after this.
Outcome ScriptLauncher::read_outcome(Queue queue) const {
  Outcome outcome = Outcome::kRunning;
  __atomic_load(&report_of(queue).outcome, &outcome, __ATOMIC_ACQUIRE);
  return outcome;
}

Outcome ScriptLauncher::outcome(Queue queue) {
  const Outcome outcome = read_outcome(queue);
  if (outcome == Outcome::kRunning) health_.poll(context_, queues_[queue].stream);
  queues_[queue].is_taken = outcome == Outcome::kRunning;
  return outcome;
}

void ScriptLauncher::abandon(Queue queue) {
  const Scope scope(context_);
  driver().cuStreamSynchronize(queues_[queue].stream);
  queues_[queue].is_taken = false;
  queues_[queue].is_settled = true;
}

bool ScriptLauncher::settle() {
  for (Queue queue = 0; queue < kQueues; ++queue) {
    State& state = queues_[queue];
    if (state.is_settled) continue;
    if (read_outcome(queue) == Outcome::kRunning) return false;
    if (driver().cuStreamSynchronize(state.stream) != CUDA_SUCCESS) return false;
    state.is_settled = true;
  }
  return true;
}

}  // namespace rondo::cuda
