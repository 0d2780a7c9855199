// One collective call, described for all ranks at once.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/arithmetic.h"
#include "model/collectives.h"
#include "model/element.h"
#include "model/shapes.h"

namespace rondo::test {

enum class Memory : std::uint8_t {
  kHost,
  kPinned,
  kDevice,         // cudaMalloc of at least 2 MiB, which Rondo maps
  kExact,          // cudaMalloc of just the size that is needed, so mostly too small to be mapped
  kAsync,          // cudaMallocAsync
  kVirtual,        // cuMemCreate, not exportable, in two chunks
  kManaged,        // last touched on the device
  kManagedOnHost,  // last touched on the host
  // Rondo maps these two from the second call that uses them.
  kExportableVirtual,
  kExportablePool,
};

inline bool is_on_device(Memory memory) { return memory >= Memory::kDevice; }
inline bool is_exportable(Memory memory) { return memory >= Memory::kExportableVirtual; }

// Where and how one buffer lies.
struct Placement {
  Memory memory = Memory::kDevice;
  int misalignment = 0;  // bytes
  const Shape* shape = &plain_shape();
  bool from_bottom = false;  // MPI_BOTTOM, with the address in the type
  int order = 0;       // another number puts the blocks of a v or w collective in another order
  int allocation = 0;  // which of its kind, where allocations outlive a call
};

// What a rank is free to choose for itself.
struct Choices {
  Placement send;
  Placement receive;
  bool null_when_unused = false;  // otherwise such a buffer is real, and must stay untouched
  int gpu_shift = 0;              // in a history, the rank uses the GPU so many after its own
};

inline Choices all_in(Memory memory) { return {{memory}, {memory}}; }

struct Call {
  explicit Call(const std::string& name, Form in_form = Form::kBlocking, int units = 37)
      : collective(&collective_named(name)), form(in_form), count(units) {}

  [[nodiscard]] const Choices& choices_of(int rank) const { return choices[rank % choices.size()]; }

  const Collective* collective;
  Form form;
  int count;     // units in a block; their mean where counts vary
  int unit = 1;  // elements in a unit; a multiple of kShapeUnit if any shape is derived
  const Element* element = &element_named("MPI_FLOAT");
  Op op = Op::kSum;
  int root = 0;  // on an intercommunicator, in the first group
  bool in_place = false;
  int silent_rank = -1;                     // where counts vary, its blocks are empty
  std::uint64_t seed = 0;                   // of the data, and of counts and displacements
  std::vector<Choices> choices{Choices{}};  // by rank, repeating
};

// Every collective that needs no topology, or every one that needs one, in each of its forms.
std::vector<Call> ordinary_calls();
std::vector<Call> neighborhood_calls();

// The same calls, and again in place where MPI allows it.
std::vector<Call> with_in_place(const std::vector<Call>& calls);

// For messages: the call with the choices of `rank`.
std::string describe(const Call& call, int rank);

}  // namespace rondo::test
