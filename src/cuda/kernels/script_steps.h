// How a thread block goes through a script.
//
// No wait lasts long. When a peer is late, the block notes its position and ends, and the host
// launches the kernel again. Flags and slots keep their state meanwhile. So a peer's kernel that is
// queued behind another, or finds no room on its GPU, costs time but can never deadlock, and the
// program's cudaFree or cudaDeviceSynchronize never waits for another rank.
//
// The exception is a call on a stream, whose kernel waits on: see script_sequence.h.
//
// Machine adds these to Memory:
//   threads()      in a block
//   each(f)        calls f(thread) on each thread
//   all(f)         the same, then a barrier; returns whether f was true on all
//   until(f)       polls f() for a limited time, and returns whether it came true
//   raise, tick    a flag's release store and acquire load, in the scope of the whole system
//   post           a store in that scope that orders nothing
//   is_last_of     counts a thread block, and starts again from 0 after the last
//   increment      adds 1 to a word
#pragma once

#include "cuda/kernels/script_moves.h"
#include "cuda/kernels/script_sequence.h"

namespace rondo::kernels {

// The records of one step.
class StepRecords {
 public:
  RONDO_KERNEL_CODE StepRecords(const Script& script, unsigned place)
      : script_(script), place_(place) {}

  RONDO_KERNEL_CODE const ScriptStep& counts() const { return script_.at<ScriptStep>(place_); }
  RONDO_KERNEL_CODE const ScriptMove* moves() const {
    return &script_.at<ScriptMove>(place_ + unsigned{sizeof(ScriptStep)});
  }
  RONDO_KERNEL_CODE const ScriptOperand* operands() const {
    return reinterpret_cast<const ScriptOperand*>(moves() + counts().moves);
  }
  RONDO_KERNEL_CODE const ScriptWait* waits() const {
    return reinterpret_cast<const ScriptWait*>(operands() + counts().operands);
  }
  RONDO_KERNEL_CODE const ScriptSignal* signals() const {
    return reinterpret_cast<const ScriptSignal*>(waits() + counts().waits);
  }

  RONDO_KERNEL_CODE unsigned bytes_of(const ScriptMove& move, uint32_t window) const {
    const uint64_t passed = uint64_t{window} * script_.window_bytes;
    if (move.reach <= passed) return 0;
    return move.reach - passed < move.bytes ? static_cast<unsigned>(move.reach - passed)
                                            : move.bytes;
  }

 private:
  const Script& script_;
  unsigned place_;
};

// Runs run_from(position), which returns another. Returns false if that is not the end.
template <class Machine, class Run>
RONDO_KERNEL_CODE bool resume(const Script& script, unsigned block, const Run& run_from) {
  const auto own_position = [&] { return script.positions + block * sizeof(Position); };
  const Position start = script.resumes ? Machine::template read<Position>(own_position()) : 0;
  if (start == kEndOfScript) return true;
  const Position end = run_from(start);
  if (script.sequence != 0) return leave_sequence<Machine>(script), true;
  Machine::each([&](unsigned thread) {
    if (thread == 0) Machine::write(own_position(), end);
  });
  return end == kEndOfScript;
}

// For scripts with slots and flags. A position is the tick of the last step that was done.
template <class Machine, Data kData>
class BlockWithFlags {
 public:
  RONDO_KERNEL_CODE BlockWithFlags(const Script& script, unsigned block)
      : script_(script), block_(block) {}

  RONDO_KERNEL_CODE bool run() const {
    // There is one set of slots and flags, which the peers must have left.
    if (script_.sequence != 0 && join_sequence<Machine>(script_, 0) == kGivenUp) return false;
    return resume<Machine>(script_, block_, [&](Position start) { return run_from(start); });
  }

 private:
  RONDO_KERNEL_CODE Position run_from(Position start) const {
    auto turn = static_cast<uint32_t>(start >> 8);
    unsigned index = start & 0xff;
    unsigned place = kFirstScriptRecord;
    RONDO_KEEP_ROLLED
    for (unsigned done = 0; done < index; ++done) place = script_.at<ScriptStep>(place).next;
    for (;;) {
      if (index == script_.steps && window_of(turn + 1) < script_.windows) {
        ++turn;
        index = 0;
        place = kFirstScriptRecord;
      }
      const StepRecords step(script_, place);
      while (!await(step, turn)) {
        if (!keeps_waiting<Machine>(script_)) return tick_after(turn, index) - 1;
      }
      if (index == script_.steps) return clear_flags(step), kEndOfScript;
      Machine::all([&](unsigned thread) { return do_moves(step, turn, thread), true; });
      signal(step, turn, index++);
      place = step.counts().next;
    }
  }

  RONDO_KERNEL_CODE uint32_t window_of(uint32_t turn) const {
    return block_ + turn * script_.blocks;
  }
  RONDO_KERNEL_CODE uint64_t in_own_row(uint64_t flag) const {
    return flag + uint64_t{block_} * script_.flag_row_bytes;
  }
  RONDO_KERNEL_CODE uint64_t flag_of(const ScriptWait& wait) const {
    return in_own_row(script_.flags + wait.peer * sizeof(uint64_t));
  }

  // The acquire of one thread and the barrier after it put the peer's writes before all reads here.
  RONDO_KERNEL_CODE bool await(const StepRecords& step, uint32_t turn) const {
    return step.counts().waits == 0 || Machine::all([&](unsigned thread) {
             if (thread >= step.counts().waits) return true;
             const ScriptWait& wait = step.waits()[thread];
             if (turn < wait.lag || window_of(turn) >= wait.windows) return true;
             const uint64_t due = tick_after(turn - wait.lag, wait.step);
             return Machine::until([&] { return Machine::tick(flag_of(wait)) >= due; });
           });
  }

  // The barrier before it and the release put all threads' accesses before the flag. It is the last
  // warp's job, so that the first can already wait for the next step.
  RONDO_KERNEL_CODE void signal(const StepRecords& step, uint32_t turn, unsigned done) const {
    Machine::each([&](unsigned thread) {
      const unsigned index = Machine::threads() - 1 - thread;
      if (index < step.counts().signals && window_of(turn) < step.signals()[index].windows)
        Machine::raise(in_own_row(step.signals()[index].flag), tick_after(turn, done));
    });
  }

  RONDO_KERNEL_CODE void clear_flags(const StepRecords& last) const {
    Machine::each([&](unsigned thread) {
      if (thread < last.counts().waits) Machine::write(flag_of(last.waits()[thread]), uint64_t{0});
    });
  }

  // The pieces of all moves are dealt to the warps in one round, so that small moves overlap.
  RONDO_KERNEL_CODE void do_moves(const StepRecords& step, uint32_t turn, unsigned thread) const {
    const unsigned lane_offset = thread % kWarpThreads * kPackBytes;
    unsigned piece = thread / kWarpThreads;
    RONDO_KEEP_ROLLED
    for (unsigned index = 0; index < step.counts().moves; ++index) {
      const ScriptMove& move = step.moves()[move_at(index, block_, step.counts().moves)];
      if (turn < move.lag) continue;
      const Turn at{window_of(turn - move.lag),
                    block_ * script_.depth + ((turn - move.lag) & (script_.depth - 1U))};
      const ScriptOperand* const operands = step.operands() + move.first_operand;
      const unsigned bytes = step.bytes_of(move, at.window);
      const unsigned streamed = move.streams != 0 ? bytes / kPackBytes * kPackBytes : 0;
      if (move.sources == 1) {
        deal<kRowsOfCopy>(piece, lane_offset, streamed, [&](unsigned offset) {
          copy_rows<Machine>(move, operands, {at, offset, streamed});
        });
      } else {
        deal<kRowsOfReduction>(piece, lane_offset, streamed, [&](unsigned offset) {
          reduce_rows<Machine, kData>(script_, move, operands, {at, offset, streamed});
        });
      }
      if (streamed != bytes)
        move_rest(script_, move, operands, at, streamed + thread * kPackBytes, bytes);
    }
  }

  // Calls visit(the offset of this thread's first pack) for its pieces of so many rows. `piece`
  // counts from the start of this move before, and from the start of the next after.
  template <unsigned kRows, class Visit>
  static RONDO_KERNEL_CODE void deal(unsigned& piece, unsigned lane_offset, unsigned bytes,
                                     const Visit& visit) {
    constexpr unsigned kPieceBytes = kRows * kRowBytes;
    RONDO_KEEP_ROLLED
    for (; piece * kPieceBytes < bytes; piece += Machine::threads() / kWarpThreads) {
      if (piece * kPieceBytes + lane_offset < bytes) visit(piece * kPieceBytes + lane_offset);
    }
    piece -= (bytes + kPieceBytes - 1) / kPieceBytes;
  }

  static RONDO_KERNEL_CODE void move_rest(const Script& script, const ScriptMove& move,
                                          const ScriptOperand* operands, Turn turn, unsigned offset,
                                          unsigned end) {
    RONDO_KEEP_ROLLED
    for (; offset < end; offset += Machine::threads() * kPackBytes) {
      const unsigned bytes = end - offset < kPackBytes ? end - offset : kPackBytes;
      move_pack(move, operands, PackOfMove<Machine, false, kData>{script, turn, offset, bytes});
    }
  }

  const Script& script_;
  unsigned block_;
};

// For scripts with packets, which have one window for each block. Every warp takes one row of one
// operand or move at a time, so that few instructions lie between a packet's arrival and the
// result. A position is the place of the next step.
template <class Machine, Data kData>
class BlockWithPackets {
 public:
  RONDO_KERNEL_CODE BlockWithPackets(const Script& script, unsigned block)
      : script_(script), turn_{block, block} {}

  RONDO_KERNEL_CODE bool run() {
    if (script_.sequence != 0) {
      const uint64_t earlier_calls = join_sequence<Machine>(script_, 1);
      if (earlier_calls == kGivenUp) return false;
      turn_.packet_area = static_cast<uint32_t>(earlier_calls % 2) * kPacketAreaBytes;
    }
    return resume<Machine>(script_, turn_.window, [&](Position start) {
      for (unsigned place = start != 0 ? static_cast<unsigned>(start) : kFirstScriptRecord;;) {
        const StepRecords step(script_, place);
        if (step.counts().moves == 0) return kEndOfScript;
        // All of a step's packets arrive before it reads any, so that it can pause as a whole.
        while (step.counts().awaits_packets &&
               !Machine::all([&](unsigned thread) { return await(step, thread); })) {
          if (!keeps_waiting<Machine>(script_)) return Position{place};
        }
        Machine::all([&](unsigned thread) { return do_moves(step, thread), true; });
        if (step.counts().awaits_packets)
          Machine::each([&](unsigned thread) { clear(step, thread); });
        place = step.counts().next;
      }
    });
  }

 private:
  // Calls visit(index, the offset of this thread's pack) for the warp's rows of `count` records.
  template <class Visit>
  static RONDO_KERNEL_CODE void deal(const StepRecords& step, unsigned count, unsigned thread,
                                     const Visit& visit) {
    const unsigned shift = step.counts().row_shift;
    RONDO_KEEP_ROLLED
    for (; thread < count * kWarpThreads << shift; thread += Machine::threads())
      visit(thread / kWarpThreads >> shift, (thread & ((kWarpThreads << shift) - 1)) * kPackBytes);
  }

  template <class Visit>
  RONDO_KERNEL_CODE void for_incoming_packets(const StepRecords& step, unsigned thread,
                                              const Visit& visit) const {
    deal(step, step.counts().operands, thread, [&](unsigned index, unsigned offset) {
      const ScriptOperand& operand = step.operands()[index];
      if (operand.access == Access::kPackets && operand.source_of != 0 &&
          offset < step.bytes_of(step.moves()[operand.source_of - 1], turn_.window)) {
        visit(turn_.start_of(operand) + (turn_.packet_area + 2 * offset));
      }
    });
  }

  RONDO_KERNEL_CODE bool await(const StepRecords& step, unsigned thread) const {
    bool in_time = true;
    for_incoming_packets(step, thread, [&](uint64_t place) {
      in_time = in_time && Machine::until([&] {
                  const PacketPair low = Machine::read_packets(place);
                  const PacketPair high = Machine::read_packets(place + kPackBytes);
                  return low.have_arrived() && high.have_arrived();
                });
    });
    return in_time;
  }

  RONDO_KERNEL_CODE void clear(const StepRecords& step, unsigned thread) const {
    for_incoming_packets(step, thread, [&](uint64_t place) {
      Machine::write_packets(place, {});
      Machine::write_packets(place + kPackBytes, {});
    });
  }

  RONDO_KERNEL_CODE void do_moves(const StepRecords& step, unsigned thread) const {
    deal(step, step.counts().moves, thread, [&](unsigned index, unsigned offset) {
      const ScriptMove& move = step.moves()[index];
      const unsigned end = step.bytes_of(move, turn_.window);
      if (offset >= end) return;
      const unsigned bytes = end - offset < kPackBytes ? end - offset : kPackBytes;
      move_pack(move, step.operands() + move.first_operand,
                PackOfMove<Machine, true, kData>{script_, turn_, offset, bytes});
    });
  }

  const Script& script_;
  Turn turn_;
};

}  // namespace rondo::kernels
