// An MPI program for nodes.sh. After an exchange between all ranks, each prints its rank, its host,
// the number of ranks there, and whether UCX has loaded a CUDA module.
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { kMostRanks = 16 };

static int has_cuda_module(void) {
  FILE* maps = fopen("/proc/self/maps", "r");
  int found = 0;
  for (char line[4096]; fgets(line, sizeof line, maps) != NULL;) {
    found |= strstr(line, "/libuct_cuda") != NULL || strstr(line, "/libucm_cuda") != NULL;
  }
  fclose(maps);
  return found;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (ranks > kMostRanks) MPI_Abort(MPI_COMM_WORLD, 1);

  int heard[kMostRanks];
  for (int peer = 0; peer < ranks; ++peer) heard[peer] = rank;
  MPI_Alltoall(MPI_IN_PLACE, 1, MPI_INT, heard, 1, MPI_INT, MPI_COMM_WORLD);
  for (int peer = 0; peer < ranks; ++peer) {
    if (heard[peer] != peer) MPI_Abort(MPI_COMM_WORLD, 1);
  }

  MPI_Comm node = MPI_COMM_NULL;
  int neighbours = 0;
  char host[256] = "";
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  MPI_Comm_size(node, &neighbours);
  gethostname(host, sizeof host - 1);
  printf("%d:%s:%d%s\n", rank, host, neighbours, has_cuda_module() ? ":cuda" : "");
  MPI_Comm_free(&node);
  return MPI_Finalize();
}
