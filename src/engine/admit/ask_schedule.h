// When the ranks ask each other where their buffers are.
//
// Asking at every call would double the cost of small host collectives; never asking would hang
// when ranks differ. So each kind of call has a schedule, which is dormant or awake. A dormant
// schedule asks at calls 1, 2, 4, ... and then at a fixed interval, and in between a rank with
// device buffers stages them and remembers. An awake schedule always asks. The state depends only
// on the number of calls and on the answers, so it changes at the same call on every rank.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include "engine/call.h"

namespace rondo::engine {

class AskSchedule {
 public:
  // All-host calls in a row that send an awake schedule back to sleep.
  static constexpr unsigned kPatience = 256;

  // Whether the next call is sure to ask or not, whatever the answers that are still out.
  bool decided() const { return asking_ == 0 || (awake_ && host_run_ + asking_ < kPatience); }
  bool skips_next() const { return skips_ != 0; }
  void skip() { --skips_; }
  // The entry points count repeated host calls down from it, without coming into the engine.
  uint16_t* skips() { return &skips_; }
  void remember_device() { saw_device_ = true; }

  // Returns whether this rank has staged device buffers since the last ask.
  bool ask() {
    ++asking_;
    return std::exchange(saw_device_, false);
  }

  // In place of an answer. Ranks that disagree about a call have asked with different schedules,
  // and those stay alike on all ranks only if none of them changes.
  void withdraw() { --asking_; }

  void answer(bool device_anywhere, unsigned longest_interval) {
    --asking_;
    if (device_anywhere) {
      awake_ = true;
      host_run_ = 0;
      interval_ = 1;
    } else if (!awake_ || ++host_run_ == kPatience) {
      awake_ = false;
      skips_ = static_cast<uint16_t>(interval_ - 1);
      interval_ = static_cast<uint16_t>(std::min(2U * interval_, longest_interval));
    }
  }

 private:
  uint16_t skips_ = 0;
  uint16_t interval_ = 1;
  uint16_t host_run_ = 0;
  uint16_t asking_ = 0;
  bool awake_ = false;
  bool saw_device_ = false;
};

class AskSchedules {
 public:
  AskSchedule& of(const Signature& call) {
    return schedules_[call.form == Form::kBlocking ? 0 : 1][static_cast<size_t>(call.collective)]
                     [size_class_of(call)];
  }

  // The larger the call, the less an ask adds to it and the more staging costs.
  static unsigned longest_interval(const Signature& call) {
    constexpr unsigned kIntervals[kSizeClasses] = {256, 128, 16, 1};
    return kIntervals[size_class_of(call)];
  }

 private:
  static constexpr size_t kSizeClasses = 4;

  static size_t size_class_of(const Signature& call) {
    return size_t{call.bytes > 256} + size_t{call.bytes > 16 << 10} + size_t{call.bytes > 1 << 20};
  }

  AskSchedule schedules_[2][static_cast<size_t>(Collective::kEnd)][kSizeClasses];
};

}  // namespace rondo::engine
