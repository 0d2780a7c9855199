// The table of collectives that the benchmark can run.
#pragma once

#include <mpi.h>

#include <cstdint>
#include <string_view>
#include <vector>

#include "tools/bench/layout.h"
#include "tools/bench/traffic.h"

namespace rondo::bench {

enum class Form { kBlocking, kNonblocking, kPersistent, kQueued, kGraph };

// Whether calls go on a CUDA stream in batches, with one wait for each batch.
inline bool is_on_stream(Form form) { return form == Form::kQueued || form == Form::kGraph; }

// Every argument that any collective takes. Blocks are equal and lie back to back.
struct Arguments {
  void* send = nullptr;
  void* receive = nullptr;
  bool in_place = false;
  bool is_root = false;
  int count = 0;
  int root = 0;
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Op op = MPI_OP_NULL;
  MPI_Comm comm = MPI_COMM_NULL;
  std::vector<int> counts;
  std::vector<int> offsets;
  std::vector<int> byte_offsets;
  std::vector<MPI_Aint> wide_byte_offsets;
  std::vector<MPI_Datatype> send_types;
  std::vector<MPI_Datatype> receive_types;

  const void* send_or_in_place() const { return in_place ? MPI_IN_PLACE : send; }
  const void* send_or_in_place_at_root() const { return is_root ? send_or_in_place() : send; }
  void* receive_or_in_place_at_root() const { return is_root && in_place ? MPI_IN_PLACE : receive; }
};

// Chooses among the four functions of a collective, which share their leading parameters.
struct Caller {
  Form form;
  MPI_Request* request;

  template <class Blocking, class Nonblocking, class Init, class Enqueue, class... Args>
  void operator()(Blocking blocking, Nonblocking nonblocking, Init init, Enqueue enqueue,
                  Args... args) const {
    switch (form) {
      case Form::kBlocking: blocking(args...); break;
      case Form::kNonblocking: nonblocking(args..., request); break;
      case Form::kPersistent: init(args..., MPI_INFO_NULL, request); break;
      case Form::kQueued:
      case Form::kGraph: enqueue(args...); break;
    }
  }
};

enum Trait : unsigned {
  kReduces = 1U << 0,
  kRooted = 1U << 1,
  kAllowsInPlace = 1U << 2,
  kBlockPerPeer = 1U << 3,  // The larger buffer holds one block for each peer.
  kRunsAhead = 1U << 4,     // Some rank can return before the others have entered.
  kOnGrid = 1U << 5,        // The peers are the neighbours on a Cartesian grid.
  kLocal = 1U << 6,         // One rank calls it alone, and only the blocking form exists.
  kByteOffsets = 1U << 7,   // Offsets are bytes in an int, which bounds the size.
  kSubarrays = 1U << 8,     // Blocks are subarrays of a cube.
  kPointToPoint = 1U << 9,  // It is made of sends and receives, which its layout lists.
  kRoundTrip = 1U << 10,    // Its second message answers its first, and a row is for one of them.
};

// Bus bandwidth over algorithm bandwidth, as nccl-tests defines it for p ranks.
enum class BusFactor {
  kOne,
  kOthers,       // (p - 1) / p
  kTwiceOthers,  // 2 (p - 1) / p
};

struct Collective {
  std::string_view name;
  unsigned traits;
  BusFactor bus_factor;
  Layout (*layout)(const Shape& shape);
  void (*call)(const Arguments& arguments, Caller caller);  // Null if kPointToPoint.
  // Null where the least traffic depends on the order of the ranks.
  size_t (*traffic)(const Spread& spread, size_t from, size_t to) = nullptr;

  bool is(Trait trait) const { return (traits & trait) != 0; }
};

const std::vector<Collective>& collectives();

}  // namespace rondo::bench
