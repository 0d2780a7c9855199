// Where the time of calls on device buffers went: the second half of the end-of-job report.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/collective.h"
#include "base/counters.h"
#include "base/reduction.h"

namespace rondo {

// Why the data of a call on kernels passed through scratch: name, cause, remedy.
#define RONDO_SCRATCH_REASONS(X)                                                                  \
  X(allocator, "peers cannot map memory from this allocator, as with cudaMallocAsync's own pool", \
    "use cudaMalloc, or a pool or virtual memory that can be exported as a file descriptor")      \
  X(managed, "peers cannot map managed memory", "use cudaMalloc for the buffers of large calls")  \
  X(small_allocation, "peers do not map an allocation under 2 MiB",                               \
    "take the buffers from a larger allocation, or see coll_rondo_map_small")                     \
  X(first_use, "a pool's memory and virtual memory are mapped from their second call",            \
    "keep buffers from one call to the next")                                                     \
  X(mapping_limit, "peers already keep as much memory mapped as they may",                        \
    "raise coll_rondo_mapping_limit, or take the buffers from smaller allocations")               \
  X(mapping_failed, "the driver refused to export or map a buffer", "see rondo-info --check")     \
  X(zero_copy_off, "coll_rondo_zero_copy is 0", "set it to 1")                                    \
  X(host_buffer, "a rank's data was in host memory", "keep all buffers of a call on the GPU")     \
  X(in_place, "in place, this collective would overwrite its own input", "use two buffers")       \
  X(algorithm, "the algorithm is quicker so, as the ranks' kernels then meet on the GPU", "nothing")

enum class ScratchReason : uint8_t {
  kNone,
#define RONDO_ENUMERATOR(name, cause, remedy) k_##name,
  RONDO_SCRATCH_REASONS(RONDO_ENUMERATOR)
#undef RONDO_ENUMERATOR
      kEnd
};

const FallbackText& text_of(ScratchReason reason);

struct Times {
  Clock::duration peers{};   // until the last rank arrived
  Clock::duration stream{};  // until the program's own GPU work had finished
  Clock::duration transfer{};
  Clock::duration set_up{};  // what a repeat of the call would not need

  Clock::duration without_set_up() const { return peers + stream + transfer; }
};

// As MPI spells it, in lower case: allreduce, iallreduce, allreduce_init.
std::string name_of(Collective collective, Form form);

// What the calls of one row have in common, besides their class of size.
struct CallKind {
  Collective collective = Collective::kBarrier;
  Form form = Form::kBlocking;
  Reduction reduction = {};
  std::string path = {};  // the algorithm, or why the call was staged
  ScratchReason scratch = ScratchReason::kNone;
  bool derived_type = false;

  // "float", or for a collective that only moves bytes, "contiguous" or "derived".
  std::string datatype() const;
  // "sum"; nothing for such a collective.
  std::string operator_name() const;
};

class Profile {
 public:
  struct Totals {
    uint64_t calls = 0;
    uint64_t bytes = 0;
    Times times;

    void add(const Totals& other);
  };
  struct Key {
    CallKind kind;
    uint64_t up_to = 0;  // the next power of two in bytes

    bool operator<(const Key& other) const;
  };
  using Rows = std::map<Key, Totals>;

  // Until then add() does nothing. The wall time counts from here.
  void start() { started_ = Clock::now(); }
  bool is_on() const { return started_ != Clock::time_point(); }

  // A call that returns before its work is done has no times.
  void add(const CallKind& kind, uint64_t bytes, const Times& times = {});
  // Around each timed call. Nonblocking calls overlap, and their common time is to count once.
  void call_begins(Clock::time_point now);
  void call_ends(Clock::time_point now);

  const Rows& rows() const { return rows_; }
  Clock::duration wall_time() const { return Clock::now() - started_; }
  Clock::duration time_in_calls() const { return time_in_calls_; }
  // The table, the reasons for scratch and the share of the wall time; nothing without a call.
  std::vector<std::string> report() const;

 private:
  Rows rows_;
  Clock::time_point started_;
  Clock::time_point busy_since_;
  Clock::duration time_in_calls_{};
  unsigned calls_under_way_ = 0;
};

// Never destroyed, as MPI_Finalize may run from an exit handler. It needs the engine's lock.
extern Profile& profile;

// One sentence on why kernels moved no data, or nothing if they did.
std::string why_no_kernels(Counters& values, bool uses_cuda);

}  // namespace rondo
