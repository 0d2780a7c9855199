// Follows a call through its phases, for NVTX and for the report. With no profiler and no report,
// each step is one branch.
#pragma once

#include "base/profile.h"
#include "engine/call.h"

namespace rondo::engine {

enum class Phase : uint8_t { kAwaitStream, kAwaitRanks, kPlan, kTransfer, kThroughHost, kSetUp };

class Trace {
 public:
  // Due once, before any call and after the profile has been started.
  static void set_up();

  Trace() = default;
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;
  ~Trace() { end(); }

  // Host calls for which the ranks do not meet are not Rondo's work.
  void begin(const Call& call, Phase phase) {
    if (wanted && (call.negotiable || !call.on_host)) open(call, phase);
  }
  void enter(Phase phase) {
    if (active() && phase != phase_) change(phase);
  }
  // The phase under way has turned out to do what a repeat of the call will not need.
  void count_as_set_up() { is_set_up_ = true; }
  void end() {
    if (active()) close();
  }

  bool active() const { return call_ != nullptr; }
  // Only a call that took some path is in the report.
  void took(std::string path, ScratchReason scratch = ScratchReason::kNone) {
    path_ = std::move(path);
    scratch_ = scratch;
  }

 private:
  void open(const Call& call, Phase phase);
  void change(Phase phase);
  void close();
  void start_phase(Phase phase);
  void end_phase();

  static inline bool wanted = false;

  const Call* call_ = nullptr;
  Phase phase_ = Phase::kPlan;
  bool is_set_up_ = false;
  ScratchReason scratch_ = ScratchReason::kNone;
  Clock::time_point since_;
  Times times_;
  std::string path_;
  uint64_t call_range_ = 0;
  uint64_t phase_range_ = 0;
};

// For a row of the profile.
CallKind kind_of(const Call& call, std::string path);

}  // namespace rondo::engine
