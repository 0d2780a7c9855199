// Which path Rondo promises for a call, as the test sees it from one rank.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "harness/communicator.h"
#include "harness/meter.h"
#include "model/call.h"

namespace rondo::test {

enum class Path : std::uint8_t {
  kAny,        // the rank has no device data, and need not learn what the others have
  kNotStaged,  // nothing to move, and Open MPI may return before it reaches a component
  kHost,
  kKernel,
  kStaged,
  kKernelOrStaged,
};

enum class Meeting : std::uint8_t { kOnTheHost, kEither, kOnTheGpu };

enum class ThroughNccl : std::uint8_t { kNever, kMaybe, kAlways };

// Whether kernels may wait for each other in this job. Where only some ranks share a GPU without
// MPS, it depends on which of them have data, and on what they have learnt of the others.
Meeting meeting_in_this_job();
// Whether every call that has both host and device buffers is staged: inside a node, and on that
// communicator.
bool mixed_calls_are_staged();
bool mixed_calls_are_staged(const Communicator& communicator);

struct Promise {
  Path path = Path::kAny;
  bool lacks_device_data = false;  // on every rank
  bool has_host_data = false;      // on some rank
  bool needs_scratch = false;
  bool crosses_nodes = false;
  Meeting meeting = Meeting::kOnTheHost;
  ThroughNccl through_nccl = ThroughNccl::kNever;
  std::vector<std::string> algorithms;             // one of these counters moves on the kernel path
  std::vector<std::string> algorithms_on_the_gpu;  // or of these, if the kernels meet there
  std::vector<std::string> reasons;                // one of these on the staged path; if empty, any

  // The call may reach Open MPI's own code, and hits a known fault there. The same on all ranks.
  bool open_mpi_gets_it_wrong = false;
};

Promise promise_for(const Call& call, const Communicator& communicator);

// Empty if the counters of one call, or one start, show the promise kept.
std::string find_breach(const Promise& promise, const Meter& meter);

}  // namespace rondo::test
