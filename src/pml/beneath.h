// The PML that Open MPI chose, and the messages that Rondo sends through it.
//
// A message whose data Rondo moves itself is *announced* to its receiver. A *marker* with the same
// envelope then goes through the PML, which matches it like any message. A marker is known by its
// length, so a program's own message of that length is announced too, as plain.
#pragma once

#include <optional>
#include <stdexcept>
#include <string>

#include "base/clock.h"
#include "pml/lifetime.h"

namespace rondo::pml {

inline RondoPmlBeneath beneath;
inline const RondoPmlSettings& settings = rondo_pml_settings;

// Inside a node, where every message may be announced, a marker must fit every receive. Between
// nodes only large ones are, and an odd length spares empty messages an announcement.
constexpr size_t kNearMarkerBytes = 0;
constexpr size_t kFarMarkerBytes = 1021;

// Neither a program nor Open MPI uses these tags.
constexpr int kAnnouncementTag = -2;
constexpr int kReplyTag = -3;
constexpr int kStreamTags[] = {-4, -5, -6};

// One pass over all that is under way.
struct Turn {
  bool is_in_mpi;  // false on the progress thread, which must not call Open MPI
  Clock::time_point now;
};

// The PML has refused a call, with a code that the program is to see.
struct Refused : std::runtime_error {
  explicit Refused(int its_code)
      : runtime_error("Open MPI returned error " + std::to_string(its_code)), code(its_code) {}
  int code;
};

inline bool operator==(const RondoContextId& a, const RondoContextId& b) {
  return a.words[0] == b.words[0] && a.words[1] == b.words[1];
}

// The same envelope and mode, for other data.
inline RondoMessage with_bytes(RondoMessage message, const void* data, size_t bytes) {
  message.buffer = const_cast<void*>(data);
  message.count = message.bytes = bytes;
  message.type = MPI_BYTE;
  return message;
}

// One of Rondo's own, to or from the same rank.
inline RondoMessage aside(RondoMessage message, int tag, const void* data, size_t bytes) {
  message.tag = tag;
  message.mode = kRondoStandard;
  return with_bytes(message, data, bytes);
}

// A request of the PML beneath. It must be polled to its end.
class Request {
 public:
  // Both throw Refused.
  void send(const RondoMessage& message) {
    MPI_Request made = nullptr;
    take(beneath.send(&message, &made), made);
  }
  void receive(const RondoMessage& message) {
    MPI_Request made = nullptr;
    take(beneath.receive(&message, nullptr, &made), made);
  }

  // True also if it has never been started.
  bool is_done() {
    if (request_ == nullptr) return true;
    if (!beneath.is_complete(request_)) return false;
    beneath.finish(request_, nullptr, &outcome_);
    request_ = nullptr;
    return true;
  }
  const RondoOutcome& outcome() const { return outcome_; }

 private:
  void take(int code, const MPI_Request& made) {
    if (code != MPI_SUCCESS) throw Refused(code);
    request_ = made;
  }

  MPI_Request request_ = nullptr;
  RondoOutcome outcome_{};
};

}  // namespace rondo::pml
