// Writes a rank's script out as the argument of its kernel.
#pragma once

#include "cuda/kernels/script.h"
#include "plan/script.h"

namespace rondo::engine {

// Where this process finds what a script names. All of it throws NeedsFallback or Error.
class ScriptPlaces {
 public:
  virtual ~ScriptPlaces() = default;
  // As in a ScriptRoom: the packets follow the flags, and the slots the positions.
  virtual uint64_t flags_of(int rank) = 0;
  virtual uint64_t positions_of(int rank) = 0;
  // The start of one of this rank's blocks, of which `bytes` at the operand are used, and its
  // layout if it has one.
  virtual uint64_t start_of(const plan::Operand& operand, uint64_t bytes,
                            std::optional<Layout>& layout) = 0;
};

struct WrittenScript {
  std::vector<std::byte> argument;  // the used front of a kernels::Script
  Kernel kernel = Kernel::kNone;
  uint64_t bytes_moved = 0;
};

// Whether the argument would be small enough, if so many of the rank's blocks have a layout.
bool fits_its_kernel(const plan::Script& script, size_t layouts);

WrittenScript write_script(const plan::Scripts& scripts, int rank, Reduction reduction,
                           ScriptPlaces& places);

}  // namespace rondo::engine
