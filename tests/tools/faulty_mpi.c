/* Preloaded into rondo-bench, this makes four collectives fail on floats, each in its own way. The
 * benchmark's bookkeeping uses other types. */

#include <mpi.h>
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
