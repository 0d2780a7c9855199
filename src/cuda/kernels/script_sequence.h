// Keeps the kernels of calls on a stream apart. No host stands between two such calls, so a rank
// may begin one while its peers still read the slots of the last.
//
// Each kernel tells all peers its number as it starts. That also says that this rank's earlier
// kernels have ended, since they are on one stream. The numbers are counted on the GPU, so that a
// graph can replay a kernel with the same argument.
#pragma once

#include "cuda/kernels/script.h"

namespace rondo::kernels {

// For a thread block whose wait has run out. A kernel on a stream cannot be launched again, so it
// tells the host whom it has seen, and waits on unless the host has given up.
template <class Machine>
RONDO_KERNEL_CODE bool keeps_waiting(const Script& script) {
  return script.sequence != 0 && Machine::all([&](unsigned thread) {
           if (thread >= script.ranks) return true;
           const uint64_t place = thread * sizeof(uint64_t);
           Machine::post(script.report + offsetof(StreamReport, started) + place,
                         Machine::tick(script.sequence + offsetof(Sequence, started) + place));
           if (thread != 0) return true;
           Machine::post(script.report + offsetof(StreamReport, waits_in), script.collective + 1U);
           return Machine::tick(script.report + offsetof(StreamReport, gives_up)) == 0;
         });
}

constexpr uint64_t kGivenUp = UINT64_MAX;

// Waits until every peer has started the call that came `lead` calls before this one. Returns the
// number of calls before this one, or kGivenUp.
template <class Machine>
RONDO_KERNEL_CODE uint64_t join_sequence(const Script& script, unsigned lead) {
  const auto of_rank = [&](size_t array, unsigned rank) {
    return script.sequence + array + rank * sizeof(uint64_t);
  };
  const auto read_ended = [&] {
    return Machine::template read<uint64_t>(script.sequence + offsetof(Sequence, ended));
  };
  const uint64_t ended = read_ended();
  // The first warp listens and the last one tells. That one reads the number again: otherwise the
  // compiler has all warps wait for the load above before they begin their own.
  const auto meet = [&](unsigned thread) {
    const bool has_come =
        thread >= script.ranks || Machine::until([&] {
          return Machine::tick(of_rank(offsetof(Sequence, started), thread)) + lead > ended;
        });
    // The end of a kernel has already put its accesses before this, so no fence is needed. Every
    // thread block says it, since any of them may be the first to run.
    if (const unsigned peer = Machine::threads() - 1 - thread; peer < script.ranks) {
      Machine::post(Machine::template read<uint64_t>(of_rank(offsetof(Sequence, peers), peer)),
                    read_ended() + 1);
    }
    return has_come;
  };
  while (!Machine::all(meet)) {
    if (!keeps_waiting<Machine>(script)) return kGivenUp;
  }
  return ended;
}

// Once all thread blocks are here, all have read the call's number.
template <class Machine>
RONDO_KERNEL_CODE void leave_sequence(const Script& script) {
  Machine::each([&](unsigned thread) {
    if (thread == 0 && Machine::is_last_of(script.blocks, script.finished_blocks))
      Machine::increment(script.sequence + offsetof(Sequence, ended));
  });
}

}  // namespace rondo::kernels
