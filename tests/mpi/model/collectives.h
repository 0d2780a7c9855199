// The table of collectives: who sends what to whom, and how to call each in every form.
#pragma once

#include <mpi.h>

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace rondo::test {

// The last is librondo's, on a stream.
enum class Form : std::uint8_t { kBlocking, kNonblocking, kPersistent, kQueued };
inline constexpr std::array<Form, 3> kForms{Form::kBlocking, Form::kNonblocking, Form::kPersistent};

enum class Route : std::uint8_t {
  kAllToAll,
  kAllToRoot,
  kRootToAll,
  kRootToOthers,
  kToSelfAndHigher,
  kToHigher,
  kToNeighbors,
  kLocal,
};

enum class Payload : std::uint8_t {
  kShared,    // one block for all destinations
  kPersonal,  // a block for each
  kReduced,
  kReducedShares,  // each rank gets a part of the result
};

enum class Counts : std::uint8_t {
  kUniform,
  kVarying,  // the v forms
  kTyped,    // the w forms
};

// What MPI is told about one buffer. The defaults are junk, for arguments that it must ignore.
struct Operand {
  void* buffer = nullptr;
  int count = -7;
  MPI_Datatype type = MPI_DATATYPE_NULL;
  const int* counts = nullptr;
  const int* displacements = nullptr;
  const MPI_Datatype* types = nullptr;
  // For the large-count functions, and the last for Neighbor_alltoallw too.
  const MPI_Count* large_counts = nullptr;
  const MPI_Aint* large_displacements = nullptr;
};

struct Arguments {
  Operand send;
  Operand receive;
  Operand common;  // count and type of a reduction; all of a broadcast
  MPI_Op op = MPI_OP_NULL;
  int root = 0;
  MPI_Comm comm = MPI_COMM_NULL;
  Form form = Form::kBlocking;
  MPI_Request* request = nullptr;
  bool large = false;  // through the large-count function, where the library has those
};

struct Collective {
  std::string name;
  Route route;
  Payload payload;
  Counts counts;
  int (*invoke)(const Arguments&);

  [[nodiscard]] bool reduces() const { return payload >= Payload::kReduced; }
  [[nodiscard]] bool needs_topology() const { return route == Route::kToNeighbors; }
  [[nodiscard]] bool has_form(Form form) const {
    return route != Route::kLocal || form == Form::kBlocking;
  }
  [[nodiscard]] bool has_in_place() const {
    return route != Route::kRootToOthers && route != Route::kToNeighbors && route != Route::kLocal;
  }
  [[nodiscard]] bool has_intercommunicator_form() const { return route <= Route::kRootToOthers; }
};

const std::vector<Collective>& collectives();

// By MPI name without the prefix, such as "Allreduce".
const Collective& collective_named(const std::string& name);

}  // namespace rondo::test
