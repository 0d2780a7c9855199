// What the engine needs from the MPI library as a whole.
#pragma once

namespace rondo::engine {

struct Library {
  // One turn of its progress loop.
  void (*progress)();
  // Has that loop call engine::progress() from now on.
  void (*enlist)();
  // Ends the job.
  void (*abort)();
};

inline Library library;

}  // namespace rondo::engine
