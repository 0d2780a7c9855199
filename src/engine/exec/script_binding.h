// Gives a rank's script the addresses, in this process, of what the ranks' descriptors name.
#pragma once

#include "engine/exec/addresses.h"
#include "engine/exec/script_writer.h"

namespace rondo::engine {

// The argument is empty if the rank has no data.
struct BoundScript : WrittenScript {
  // The rank's own flags and packets.
  uint64_t flags = 0;
  uint64_t flag_bytes = 0;
  std::vector<cuda::Mapping::weak_type> mappings = {};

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
