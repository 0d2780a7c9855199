// An MPI program that knows nothing of CUDA, and fails if its sum is wrong.

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int ranks = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  int sum = 1;
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  MPI_Finalize();

  if (sum == ranks) return EXIT_SUCCESS;
  fprintf(stderr, "the sum is %d, not %d\n", sum, ranks);
  return EXIT_FAILURE;
}
