// An Iallreduce of one int with MAX or MIN, on host memory. Open MPI makes such calls while it
// creates a communicator, at moments that differ by rank. So they must take no tag from the counter
// of the other nonblocking collectives, and Rondo carries them out with tags of their own.
#pragma once

#include <algorithm>
#include <cstring>

#include "coll/peers.h"

namespace rondo::coll {

class ContextIdRound {
 public:
  // Takes its place in the order of such calls.
  ContextIdRound(RondoModule* module, const RondoCommunicatorInfo& info)
      : group_(module, info, rondo_next_context_id_tag(module)) {}

  void start(const RondoArguments& arguments) {
    result_ = arguments.receive.base;
    int value = 0;
    std::memcpy(&value, arguments.send.base == MPI_IN_PLACE ? result_ : arguments.send.base,
                sizeof(value));
    word_ = static_cast<uint64_t>(value);
    group_.start_combining({&word_, 1}, arguments.op == MPI_MAX ? greater_of : lesser_of);
  }

  bool test() {
    if (!group_.test()) return false;
    const auto value = static_cast<int>(word_);
    std::memcpy(result_, &value, sizeof(value));
    return true;
  }

 private:
  static bool is_less(uint64_t a, uint64_t b) { return static_cast<int>(a) < static_cast<int>(b); }
  static uint64_t greater_of(uint64_t a, uint64_t b) { return std::max(a, b, is_less); }
  static uint64_t lesser_of(uint64_t a, uint64_t b) { return std::min(a, b, is_less); }

  Group group_;
  uint64_t word_ = 0;
  void* result_ = nullptr;
};

}  // namespace rondo::coll
