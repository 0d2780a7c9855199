// Writes a rank's script out as the argument of its kernel, with addresses in this process.
#pragma once

#include "engine/exec/addresses.h"
#include "plan/script.h"

namespace rondo::engine {

struct BoundScript {
  std::vector<std::byte> argument;  // the used front of a kernels::Script; empty with no data
  Kernel kernel = Kernel::kNone;
  uint64_t bytes_moved = 0;
  // The rank's own flags and packets.
  uint64_t flags = 0;
  uint64_t flag_bytes = 0;
  std::vector<cuda::Mapping::weak_type> mappings;

  static bool is_worth_caching() { return true; }
  bool operator==(const BoundScript& other) const {
    return argument == other.argument && kernel == other.kernel;
  }
};

// Whether the argument of every rank's kernel would be small enough.
bool fit_their_kernels(const plan::Scripts& scripts, const Survey& survey);

// `rank` is this one's in the team. Throws NeedsFallback or Error.
Binding<BoundScript> bind_script(const plan::Scripts& scripts, const Survey& survey, int rank,
                                 cuda::Context* context);

}  // namespace rondo::engine
