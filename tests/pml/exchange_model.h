// A random exchange, and which message each receive must get by MPI's rules. Every rank draws the
// whole of it from the same seed.
#pragma once

#include <vector>

#include "model/random.h"
#include "parcel.h"

namespace rondo::test {

enum class SendCall : std::uint8_t { kIsend, kIssend, kIbsend, kBsend, kPersistent, kFreed, kEnd };
// From kRecv on, they block.
enum class ReceiveCall : std::uint8_t {
  kIrecv,
  kPersistent,
  kRecv,
  kProbe,
  kIprobe,
  kMprobe,
  kImprobe,
  kEnd
};

struct ModelSend {
  std::uint64_t name;
  int source;
  int destination;
  int communicator;
  int tag;
  ParcelSpec buffer;
  SendCall call;
};

struct ModelReceive {
  int source;  // these two may be wildcards
  int tag;
  ParcelSpec buffer;
  ReceiveCall call;
  ModelSend gets;

  [[nodiscard]] bool is_truncated() const { return buffer.bytes < gets.buffer.bytes; }
};

struct ModelExchange {
  static constexpr int kCommunicators = 2;

  std::vector<ModelSend> sends;                     // each rank starts its own in this order
  std::vector<std::vector<ModelReceive>> receives;  // by rank, in the order of posting
};

ModelExchange draw_exchange(Random& random, int ranks);

}  // namespace rondo::test
