// The ranks of a job in one process, for tests of the protocol. Teams and their shared memory are
// real. Open MPI and the GPU are not: back ends only record what they are asked, and fail on cue.
#pragma once

#include <deque>
#include <random>

#include "engine/operation.h"

namespace rondo::engine::fake {

// What a back end does to a call on one rank.
enum class Mishap : uint8_t {
  kNone,
  kNoMemory,     // its proposal needs a fall-back
  kUnmappable,   // an allocation cannot be mapped, unless the ranks offer only scratch
  kNoIpc,        // nothing can be mapped
  kPlanFails,    // its proposal throws
  kKernelFails,  // its executor throws
  kShortBuffer,  // the rank cannot make the call at all
};

struct Part {
  bool on_device = true;
  Mishap mishap = Mishap::kNone;
  uint64_t bytes = 1 << 21;
};

// One rank's call, and what became of it.
struct Outcome {
  Part part;
  int serial = 0;
  ErrorKind error = ErrorKind::kNone;
  // "node", "nested", "flat", or "library" if Open MPI got it.
  std::string path;
  int runs = 0;
  bool only_scratch = false;
  bool is_running = false;  // its executor may be touching peers' buffers
};

class Job {
 public:
  // Rank r is on node r modulo `nodes`.
  Job(int ranks, int nodes, unsigned seed);
  ~Job();

  // Starts a call on every rank, each at a moment of its own. Returns its serial number.
  int add(const std::vector<Part>& parts, Form form = Form::kNonblocking);
  // The same for a start of a persistent request, whose last start must be over.
  void restart(int serial);
  // Advances the ranks in random order until all rest. False if they never do.
  bool run();

  const Outcome& outcome(int rank, int serial) const;
  // The calls that reached Open MPI on that rank, in order.
  const std::vector<int>& library_calls(int rank) const;
  int set_ups(int rank) const;
  // Whether a call ended on some rank of a node while another's executor was still running.
  bool ended_early() const { return ended_early_; }

  struct Rank;

 private:
  bool step(Rank& rank);

  std::vector<std::unique_ptr<Rank>> ranks_;
  int nodes_;
  std::mt19937 random_;
  bool ended_early_ = false;
};

}  // namespace rondo::engine::fake
