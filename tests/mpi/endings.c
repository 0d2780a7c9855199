// Usage: endings exit-handler|fork|kill
// The ways in which a process that has used Rondo comes to an end. Each makes calls on kernels, of
// which one starts the progress thread.
#include <cuda_runtime_api.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { kCount = 1 << 19 };

static void require(int condition, const char* what) {
  if (condition) return;
  fprintf(stderr, "not so: %s\n", what);
  _exit(3);
}

static void check_sum(void) {
  static int* on_device;
  static int values[kCount];
  int ranks = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  for (int i = 0; i < kCount; ++i) values[i] = i;
  require(on_device != NULL || cudaMalloc((void**)&on_device, sizeof(values)) == cudaSuccess,
          "memory is allocated");
  cudaMemcpy(on_device, values, sizeof(values), cudaMemcpyHostToDevice);
  MPI_Request request;
  MPI_Iallreduce(MPI_IN_PLACE, on_device, kCount, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  cudaMemcpy(values, on_device, sizeof(values), cudaMemcpyDeviceToHost);
  for (int i = 0; i < kCount; ++i) require(values[i] == ranks * i, "the sum is right");
}

static int segments_mapped(void) {
  FILE* maps = fopen("/proc/self/maps", "r");
  int count = 0;
  for (char line[512]; fgets(line, sizeof(line), maps);) count += !!strstr(line, "memfd:rondo");
  fclose(maps);
  return count;
}

static void finalize(void) { MPI_Finalize(); }

int main(int argc, char** argv) {
  require(argc == 2, "there is one argument");
  // First, so that it runs after the handlers of CUDA and of every library.
  if (strcmp(argv[1], "exit-handler") == 0) atexit(finalize);
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  check_sum();
  require(segments_mapped() > 0, "the ranks share memory");

  if (strcmp(argv[1], "fork") == 0) {
    const pid_t child = fork();
    if (child == 0) exit(segments_mapped());
    int status = -1;
    require(waitpid(child, &status, 0) == child && status == 0,
            "the child holds nothing and exits");
  }
  if (strcmp(argv[1], "kill") == 0) {
    fprintf(stderr, "process %d\n", (int)getpid());
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) raise(SIGKILL);
  }
  check_sum();
  if (strcmp(argv[1], "exit-handler") != 0) finalize();
  return 0;
}
