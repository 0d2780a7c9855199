/* The global transpose at the heart of a distributed FFT, done with derived datatypes alone.
 *
 * A square matrix of complex numbers lies in GPU memory, a band of rows on each rank. An FFT would
 * transform the rows, transpose, and transform the rows again. The program never packs: the types
 * make MPI_Alltoall send each tile row by row and receive it column by column.
 *
 * Usage: mpirun -n RANKS transpose [ROWS_PER_RANK] */

#include <complex.h>
#include <cuda_runtime_api.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#include "check_cuda.h"

enum { kRounds = 10 };

typedef struct {
  int rows; /* On this rank. */
  int columns;
  int first_row;
  size_t bytes;
  double complex* host;
} Band;

static double complex entry(int row, int column) { return (row + 1.0) + (column + 1.0) * I; }

/* Commits `type` with an extent of `elements`, which is where the next peer's tile starts. */
static MPI_Datatype spaced_by(MPI_Datatype type, int elements) {
  MPI_Datatype spaced;
  MPI_Type_create_resized(type, 0, elements * (MPI_Aint)sizeof(double complex), &spaced);
  MPI_Type_free(&type);
  MPI_Type_commit(&spaced);
  return spaced;
}

static MPI_Datatype tile_by_rows(const Band* band) {
  MPI_Datatype tile;
  MPI_Type_vector(band->rows, band->rows, band->columns, MPI_C_DOUBLE_COMPLEX, &tile);
  return spaced_by(tile, band->rows);
}

static MPI_Datatype tile_by_columns(const Band* band) {
  MPI_Datatype column;
  MPI_Datatype tile;
  MPI_Type_vector(band->rows, 1, band->columns, MPI_C_DOUBLE_COMPLEX, &column);
  MPI_Type_create_hvector(band->rows, 1, sizeof(double complex), column, &tile);
  MPI_Type_free(&column);
  return spaced_by(tile, band->rows);
}

static void upload_matrix(const Band* band, void* device) {
  double complex* next = band->host;
  for (int row = band->first_row; row < band->first_row + band->rows; ++row) {
    for (int column = 0; column < band->columns; ++column) *next++ = entry(row, column);
  }
  CHECK_CUDA(cudaMemcpy(device, band->host, band->bytes, cudaMemcpyHostToDevice));
}

static long count_not_transposed(const Band* band, const void* device) {
  CHECK_CUDA(cudaMemcpy(band->host, device, band->bytes, cudaMemcpyDeviceToHost));
  const double complex* next = band->host;
  long wrong = 0;
  for (int row = band->first_row; row < band->first_row + band->rows; ++row) {
    for (int column = 0; column < band->columns; ++column) wrong += *next++ != entry(column, row);
  }
  MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
  return wrong;
}

/* Returns the seconds for one transpose, leaving out the first, which also sets things up. */
static double transpose_repeatedly(const Band* band, const void* matrix, void* transposed) {
  MPI_Datatype sent = tile_by_rows(band);
  MPI_Datatype received = tile_by_columns(band);
  double start = 0;
  for (int round = 0; round <= kRounds; ++round) {
    if (round == 1) start = MPI_Wtime();
    MPI_Alltoall(matrix, 1, sent, transposed, 1, received, MPI_COMM_WORLD);
  }
  const double seconds = (MPI_Wtime() - start) / kRounds;
  MPI_Type_free(&sent);
  MPI_Type_free(&received);
  return seconds;
}

int main(int argc, char** argv) {
  char* rest = "";
  const long rows = argc > 1 ? strtol(argv[1], &rest, 10) : 256;
  if (argc > 2 || *rest != '\0' || rows < 1 || rows > 16384) {
    fprintf(stderr, "usage: transpose [ROWS_PER_RANK, from 1 to 16384]\n");
    return 2;
  }

  int rank = 0;
  int ranks = 0;
  int gpus = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  CHECK_CUDA(cudaGetDeviceCount(&gpus));
  CHECK_CUDA(cudaSetDevice(rank % gpus));

  Band band = {.rows = (int)rows, .columns = (int)rows * ranks, .first_row = (int)rows * rank};
  band.bytes = sizeof(double complex) * band.rows * band.columns;
  void* matrix = NULL;
  void* transposed = NULL;
  CHECK_CUDA(cudaMallocHost((void**)&band.host, band.bytes));
  CHECK_CUDA(cudaMalloc(&matrix, band.bytes));
  CHECK_CUDA(cudaMalloc(&transposed, band.bytes));
  CHECK_CUDA(cudaMemset(transposed, 0, band.bytes));
  upload_matrix(&band, matrix);

  const double seconds = transpose_repeatedly(&band, matrix, transposed);
  const long wrong = count_not_transposed(&band, transposed);
  if (rank == 0) {
    printf("Transposed %d x %d complex numbers over %d ranks in %.1f us: %ld wrong\n", band.columns,
           band.columns, ranks, seconds * 1e6, wrong);
  }

  CHECK_CUDA(cudaFree(matrix));
  CHECK_CUDA(cudaFree(transposed));
  CHECK_CUDA(cudaFreeHost(band.host));
  MPI_Finalize();
  return wrong == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
