// Usage: reported_job idle|host|calls|late|abort|session
// Jobs whose reports are known in advance. With "calls", each rank makes an MPI_Allreduce of 1,000
// floats, and two of 600 doubles, of which the last comes from a callback of MPI_Finalize.
#include <cuda_runtime_api.h>
#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void* allocate(size_t bytes) {
  void* memory = NULL;
  if (cudaMalloc(&memory, bytes) != cudaSuccess || cudaMemset(memory, 0, bytes) != cudaSuccess)
    abort();
  return memory;
}

static int find_largest(MPI_Comm comm, int key, void* buffer, void* state) {
  (void)comm;
  (void)key;
  (void)state;
  return MPI_Allreduce(MPI_IN_PLACE, buffer, 600, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
}

static void make_calls(void) {
  void* small = allocate(4000);
  void* large = allocate(2 << 20);
  MPI_Allreduce(MPI_IN_PLACE, small, 1000, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
  find_largest(MPI_COMM_SELF, 0, large, NULL);
  int key = 0;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, find_largest, &key, NULL);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, large);
}

static int run_session(void) {
#if OMPI_MAJOR_VERSION >= 5
  MPI_Session session;
  MPI_Group group;
  MPI_Comm comm;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
  MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
  MPI_Comm_create_from_group(group, "job", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
  MPI_Allreduce(MPI_IN_PLACE, allocate(4000), 1000, MPI_FLOAT, MPI_SUM, comm);
  MPI_Comm_free(&comm);
  MPI_Group_free(&group);
  return MPI_Session_finalize(&session);
#else
  return 77;
#endif
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const char* const job = argv[1];
  if (strcmp(job, "session") == 0) return run_session();
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (strcmp(job, "calls") == 0) make_calls();
  if (strcmp(job, "host") == 0) {
    allocate(1);
    MPI_Bcast(&rank, 1, MPI_INT, 0, MPI_COMM_WORLD);
  }
  if (strcmp(job, "late") == 0 && rank == 1) sleep(3);
  if (strcmp(job, "abort") == 0 && rank == 1) MPI_Abort(MPI_COMM_WORLD, 9);
  return MPI_Finalize();
}
