/* Preloaded into rondo-bench, this makes five collectives fail on floats, each in its own way. The
 * benchmark's bookkeeping uses other types. */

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
