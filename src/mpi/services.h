// What this folder needs of Open MPI beyond mpi.h. The component that uses it defines these, in C.
#pragma once

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

struct RondoTypeInfo {
  size_t size;
  ptrdiff_t extent;
  ptrdiff_t true_begin;
  ptrdiff_t true_end;
  bool contiguous;  // any number of elements are one run of bytes
  bool predefined;
};

enum RondoScalar { kRondoNotScalar, kRondoSigned, kRondoUnsigned, kRondoReal, kRondoComplex };

// A line of a datatype's description: `count` repetitions, `stride` apart, of `bytes` bytes or, in
// a loop, of the lines up to its end.
enum RondoTypeLineKind { kRondoRun, kRondoLoop, kRondoLoopEnd, kRondoTypeEnd };
struct RondoTypeLine {
  enum RondoTypeLineKind kind;
  size_t count;
  size_t bytes;
  ptrdiff_t stride;
  ptrdiff_t displacement;
};

void rondo_type_info(MPI_Datatype type, struct RondoTypeInfo* info);
enum RondoScalar rondo_type_scalar(MPI_Datatype type);
struct RondoTypeLine rondo_type_line(MPI_Datatype type, size_t index);
// inout = in (op) inout, by Open MPI's function or the user's.
void rondo_apply_operator(MPI_Op op, const void* in, void* inout, size_t count, MPI_Datatype type);
// For datatypes, operators, info objects and communicators.
void rondo_retain(void* object);
void rondo_release(void* object);

#ifdef __cplusplus
}
#endif
