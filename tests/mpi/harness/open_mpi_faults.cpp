#include "harness/open_mpi_faults.h"

#include <algorithm>

#include "harness/job.h"

namespace rondo::test {
namespace {

constexpr bool kBeforeVersion5 = OMPI_MAJOR_VERSION < 5;

bool has_derived_types(const Call& call) {
  return std::any_of(call.choices.begin(), call.choices.end(), [](const Choices& choices) {
    return choices.send.shape != &plain_shape() || choices.receive.shape != &plain_shape();
  });
}

// MPI_OFFSET is compared as unsigned, and in 4.1 MPI_UNSIGNED_LONG as signed.
bool compares_with_the_wrong_sign(const Call& call) {
  MPI_Datatype type = call.element->handle;
  return call.collective->reduces() && (call.op == Op::kMax || call.op == Op::kMin) &&
         (type == MPI_OFFSET || (kBeforeVersion5 && type == MPI_UNSIGNED_LONG));
}

// coll/libnbc overwrites blocks that it is still sending, and can hang on empty ones.
bool botches_exchange_in_place(const Call& call) {
  return call.in_place && call.form != Form::kBlocking &&
         (call.collective->name == "Alltoallv" || call.collective->name == "Alltoallw");
}

// coll/tuned chooses by the size of the send type times the receive counts, so ranks choose apart.
bool chooses_algorithms_apart(const Call& call) {
  return call.collective->name == "Allgatherv" && call.form == Form::kBlocking &&
         has_derived_types(call);
}

// coll/libnbc matches the edges between two ranks in order, which is wrong in a periodic dimension
// of size 1 or 2.
bool swaps_neighbors(const Call& call, const Group& group) {
  if (!call.collective->needs_topology() || call.collective->payload != Payload::kPersonal ||
      call.form == Form::kBlocking) {
    return false;
  }
  for (const Neighborhood& around : group.topology) {
    for (std::size_t i = 1; i < around.sources.size(); ++i) {
      const Source& earlier = around.sources[i - 1];
      const Source& later = around.sources[i];
      if (later.rank != MPI_PROC_NULL && earlier.rank == later.rank &&
          earlier.block > later.block) {
        return true;
      }
    }
  }
  return false;
}

// coll/self takes Alltoallw's displacements to be in extents, not bytes.
bool scales_displacements(const Call& call, const Group& group) {
  return call.collective->name == "Alltoallw" && call.form == Form::kBlocking &&
         group.size() == 1 && !group.is_inter();
}

// coll/inter's leaders take the counts of their whole group to be of the leader's own type.
bool assumes_one_type(const Call& call, const Group& group) {
  return group.is_inter() && call.form == Form::kBlocking && has_derived_types(call) &&
         call.collective->counts == Counts::kVarying && call.collective->name != "Alltoallv";
}

// In types derived from long double, 4.1 overflows a buffer and 5.0 misplaces the data.
bool mishandles_long_double(const Call& call) {
  return call.element->is_long_double() && has_derived_types(call);
}

// With a commutative operator, coll/libnbc's Reduce takes a type's data to begin at its origin, and
// overruns its own buffer.
bool ignores_lower_bound(const Call& call) {
  return call.collective->name == "Reduce" && call.form != Form::kBlocking &&
         call.op == Op::kUserSum && has_derived_types(call);
}

}  // namespace

bool open_mpi_gets_wrong(const Call& call, const Group& group, bool involves_a_gpu) {
  // Rondo then does the work itself.
  if (parameter("reproducible") == "1" && call.collective->reduces() && !is_user_defined(call.op)) {
    return false;
  }
  return (compares_with_the_wrong_sign(call) && !involves_a_gpu) ||
         botches_exchange_in_place(call) || chooses_algorithms_apart(call) ||
         swaps_neighbors(call, group) || scales_displacements(call, group) ||
         assumes_one_type(call, group) || mishandles_long_double(call) || ignores_lower_bound(call);
}

}  // namespace rondo::test
