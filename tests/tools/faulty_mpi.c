/* Preloaded into rondo-bench, this makes several calls fail on floats, each in its own way. The
 * benchmark's bookkeeping uses other types. */

#include <dlfcn.h>
#include <mpi.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

/* The last element is wrong on every rank. */
int MPI_Allreduce(const void* send, void* receive, int count, MPI_Datatype type, MPI_Op op,
                  MPI_Comm comm) {
  const int status = PMPI_Allreduce(send, receive, count, type, op, comm);
  if (type == MPI_FLOAT) ((float*)receive)[count - 1] += 1;
  return status;
}

/* Only the first call delivers, so the right data is in the buffer unless it is poisoned again. */
int MPI_Bcast(void* buffer, int count, MPI_Datatype type, int root, MPI_Comm comm) {
  static int calls = 0;
  if (type == MPI_FLOAT && ++calls > 1) return MPI_SUCCESS;
  return PMPI_Bcast(buffer, count, type, root, comm);
}

/* The first element is wrong where both buffers are one float past a multiple of 16 bytes. */
int MPI_Alltoall(const void* send, int send_count, MPI_Datatype send_type, void* receive, int count,
                 MPI_Datatype type, MPI_Comm comm) {
  const int status = PMPI_Alltoall(send, send_count, send_type, receive, count, type, comm);
  if (type == MPI_FLOAT && (uintptr_t)send % 16 == 4 && (uintptr_t)receive % 16 == 4) {
    ((float*)receive)[0] = -1;
  }
  return status;
}

/* It delivers only to the buffer of its first call, as if it had cached that. */
int MPI_Scatter(const void* send, int send_count, MPI_Datatype send_type, void* receive, int count,
                MPI_Datatype type, int root, MPI_Comm comm) {
  static uintptr_t first = 0;
  const int status = PMPI_Scatter(send, send_count, send_type, receive, count, type, root, comm);
  if (type == MPI_FLOAT && first == 0) first = (uintptr_t)receive;
  if (type == MPI_FLOAT && first != (uintptr_t)receive) ((float*)receive)[0] = -1;
  return status;
}

/* It waits for all of the GPU's work. */
int MPI_Allgather(const void* send, int send_count, MPI_Datatype send_type, void* receive,
                  int count, MPI_Datatype type, MPI_Comm comm) {
  if (type == MPI_FLOAT) {
    int (*synchronize)(void) = NULL;
    *(void**)&synchronize = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuCtxSynchronize");
    synchronize();
  }
  return PMPI_Allgather(send, send_count, send_type, receive, count, type, comm);
}

/* The message with tag 3 lacks its last float. One element of a derived type is followed by a write
 * to the second float of the buffer, which is outside a face across x and inside the others. */
int MPI_Sendrecv(const void* send, int send_count, MPI_Datatype send_type, int to, int send_tag,
                 void* receive, int count, MPI_Datatype type, int from, int tag, MPI_Comm comm,
                 MPI_Status* status) {
  if (type == MPI_FLOAT && tag == 3) --send_count;
  const int result = PMPI_Sendrecv(send, send_count, send_type, to, send_tag, receive, count, type,
                                   from, tag, comm, status);
  if (type != MPI_FLOAT && count == 1) ((float*)receive)[1] = 0;
  return result;
}

/* It crashes on more than two elements. */
int MPI_Scan(const void* send, void* receive, int count, MPI_Datatype type, MPI_Op op,
             MPI_Comm comm) {
  if (type == MPI_FLOAT && count > 2) _Exit(EXIT_FAILURE);
  return PMPI_Scan(send, receive, count, type, op, comm);
}

/* It hangs. */
int MPI_Exscan(const void* send, void* receive, int count, MPI_Datatype type, MPI_Op op,
               MPI_Comm comm) {
  while (type == MPI_FLOAT) pause();
  return PMPI_Exscan(send, receive, count, type, op, comm);
}
