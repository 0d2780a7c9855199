// The argument of the kernel that runs a script (see plan/script.h). Only its used front is passed.
#pragma once

#include "cuda/kernels/batch.h"

namespace rondo::kernels {

constexpr unsigned kScriptThreads = 512;
constexpr unsigned kScriptBlocksPerMultiprocessor = 2;
// A wide block takes a whole multiprocessor.
constexpr unsigned kWideScriptThreads = kScriptThreads * kScriptBlocksPerMultiprocessor;
constexpr unsigned kMostScriptBlocks = 128;

// A rank has one flag for each of its thread blocks and each peer. The peer's block of the same
// number raises it, to this value after `step` of its `turn`-th window. All are 0 between calls.
RONDO_KERNEL_CODE uint64_t tick_after(uint64_t turn, unsigned step) {
  return (turn << 8) + step + 1;
}

// Where a thread block goes on when the kernel is launched again.
using Position = uint64_t;
constexpr Position kEndOfScript = UINT64_MAX;

// What the last thread block to end tells the host.
enum class Outcome : uint32_t { kRunning, kDone, kPaused };

// In host memory.
struct Report {
  Outcome outcome;
  uint32_t has_started;
};

constexpr unsigned kMostScriptRanks = 32;

// For calls on a stream, in device memory that peers map. See script_sequence.h.
struct Sequence {
  uint64_t ended;                      // this rank's kernels so far
  uint64_t peers[kMostScriptRanks];    // where each rank has this one's entry of `started`
  uint64_t started[kMostScriptRanks];  // the number of each rank's latest kernel
};

// Such calls take two areas for their packets in turn, so that one need not wait for the last.
constexpr uint32_t kPacketAreaBytes = 1 << 20;

// In host memory. A kernel on a stream fills it in while it has to wait long.
struct StreamReport {
  uint64_t started[kMostScriptRanks];
  uint64_t waits_in;  // its Collective, plus 1
  uint64_t gives_up;  // the host sets this to end all such waits
};

// The records of a script follow each other: for each step its moves, their operands, its waits and
// its signals. A last step has only the waits for each peer's last signal. The layouts come last.
struct ScriptStep {
  uint8_t moves;
  uint8_t operands;
  uint8_t waits;
  uint8_t signals;
  uint16_t next;      // where the next step's record is
  uint8_t row_shift;  // no move of the step has more than 2 to this power rows
  bool awaits_packets;
};

// Waits and signals apply only to the first so many windows.
struct ScriptWait {
  uint32_t windows;
  uint16_t peer;
  uint8_t step;
  uint8_t lag;
};

struct ScriptSignal {
  uint64_t flag;  // that of thread block 0, in the peer's memory
  uint64_t windows;
};

struct ScriptMove {
  uint64_t reach;  // from its start in the first window to the end of its block
  uint32_t bytes;
  uint8_t first_operand;  // among those of the step: the sources, then the destinations
  uint8_t sources;
  uint8_t destinations;
  uint8_t prefix : 1;
  uint8_t streams : 1;  // no operand is Access::kAny, and it is no prefix
  uint8_t lag : 1;      // it works on the window of the turn before
  uint8_t unused : 5;
};

enum class Access : uint8_t {
  kPacks,   // a buffer at a multiple of 16 bytes
  kWords,   // at a multiple of 4
  kAny,     // anywhere, or with a layout, or of elements with padding
  kSlot,    // in scratch
  kPackets  // in scratch, with a flag beside each word
};

struct ScriptOperand {
  uint64_t address;  // for the first window or slot; with a layout, the offset in the packed bytes
  uint32_t stride;   // to the next window, or to the next set of slots
  Access access;
  uint8_t source_of;   // the number of its move in the step, plus 1; 0 for a destination
  uint8_t layout;      // where the record of its Cursor is, in units of 16 bytes; or 0
  uint8_t word_bytes;  // with a layout, as in ReshapeJob
};

enum class Padding : uint8_t { kNone, kAtEnd, kAfterShort };

struct Script {
  static constexpr unsigned kMostBytes = 4096;

  uint64_t finished_blocks;  // a counter in device memory, which is 0 between launches
  uint64_t report;           // a Report or, on a stream, a StreamReport
  uint64_t sequence;         // 0 unless the call is on a stream
  uint64_t flags;
  uint64_t positions;  // one for each thread block
  uint32_t windows;    // with one more for each block, if any rank has a move that lags
  uint32_t window_bytes;
  uint32_t blocks;
  uint32_t flag_row_bytes;  // from one thread block's flags to the next's
  uint8_t steps;
  uint8_t depth;
  Kernel reduction;
  Padding padding;
  uint8_t plain_nan_bytes;  // if not 0, the size of the numbers whose NaNs are made plain
  bool resumes;
  uint8_t ranks;
  uint8_t collective;  // for the StreamReport
  uint64_t records[(kMostBytes - 64) / sizeof(uint64_t)];

  // `place` counts bytes from the start of the script.
  template <class Record>
  RONDO_KERNEL_CODE const Record& at(unsigned place) const {
    return *reinterpret_cast<const Record*>(reinterpret_cast<const char*>(this) + place);
  }
};

constexpr unsigned kWarpThreads = 32;
// What a warp moves with one access.
constexpr unsigned kRowBytes = kWarpThreads * kPackBytes;

static_assert(sizeof(Script) == Script::kMostBytes);
constexpr unsigned kFirstScriptRecord = offsetof(Script, records);

}  // namespace rondo::kernels
