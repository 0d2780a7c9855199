// Recent calls that went straight to Open MPI. Small host collectives take a few hundred
// nanoseconds, so one that repeats is recognised by its arguments and not summarised again.
#pragma once

#include <array>

#include "coll/glue.h"
#include "cuda/pointer.h"
#include "engine/keys.h"

namespace rondo::coll {

class HostMemo {
 public:
  // If the call is a known one, on host buffers again, and need not ask, counts it with its key.
  bool lets_pass(const RondoArguments& arguments) {
    const Entry& entry = entry_for(arguments);
    if (entry.collective != arguments.collective || entry.form != arguments.form ||
        entry.root != arguments.root || entry.op != arguments.op ||
        !entry.send.matches(arguments.send) || !entry.receive.matches(arguments.receive) ||
        (entry.key != nullptr && !entry.key->skips_next())) {
      return false;
    }
    if (entry.key != nullptr) entry.key->skip();
    return true;
  }

  // For when the ranks may be about to find their nodes, which changes the calls that ask.
  void clear() { entries_.fill({}); }

  // For a call whose significant types are all predefined. `key` is null if it never asks.
  void note(const RondoArguments& arguments, engine::Key* key) {
    if (!counts_in_full(arguments.collective)) return;
    entry_for(arguments) = {arguments.collective,
                            arguments.form,
                            arguments.root,
                            arguments.op,
                            Side::of(arguments.send),
                            Side::of(arguments.receive),
                            key};
  }

 private:
  // What MPI ignores may be garbage, which can only spoil a match.
  struct Side {
    MPI_Datatype type;
    int64_t count;
    bool in_place;

    static Side of(const RondoBuffer& buffer) {
      return {buffer.type, buffer.count, buffer.base == MPI_IN_PLACE};
    }
    bool matches(const RondoBuffer& buffer) const {
      return type == buffer.type && count == buffer.count &&
             in_place == (buffer.base == MPI_IN_PLACE) &&
             (in_place || buffer.base == nullptr ||
              !cuda::on_device(reinterpret_cast<uint64_t>(buffer.base)));
    }
  };
  struct Entry {
    int collective = -1;
    int form = 0;
    int root = 0;
    MPI_Op op = nullptr;
    Side send{};
    Side receive{};
    engine::Key* key = nullptr;
  };

  // The others have arrays of counts.
  static bool counts_in_full(int collective) {
    const CollectiveTraits& traits = traits_of(static_cast<Collective>(collective));
    return traits.size == Size::kShared
               ? collective != kRondoAllgatherv && collective != kRondoReduceScatter
               : collective == kRondoNeighborAllgather || collective == kRondoNeighborAlltoall;
  }

  Entry& entry_for(const RondoArguments& arguments) {
    const unsigned mix = static_cast<unsigned>(2 * arguments.collective + arguments.form) +
                         static_cast<unsigned>(arguments.receive.count);
    return entries_[mix % entries_.size()];
  }

  std::array<Entry, 8> entries_;
};

}  // namespace rondo::coll
