// What the engine needs from the MPI library as a whole.
#pragma once

#include <atomic>
#include <cstddef>
#include <optional>

namespace rondo::engine {

struct Library {
  // One turn of its progress loop.
  void (*progress)();
  // Has that loop call engine::progress() from now on.
  void (*enlist)();
  // Ends the job.
  void (*abort)();
  // One of its integer parameters, if a component that is in use has it.
  std::optional<int> (*setting)(const char* name);
};

inline Library library;

// In ranks, so far.
inline std::atomic<size_t> largest_communicator{1};

}  // namespace rondo::engine
