// How a module's functions take counts and displacements, which changed with Open MPI 6.
#pragma once

#include "coll/module.h"

// clang-format off
#if OMPI_MAJOR_VERSION >= 6

typedef size_t Count;
typedef ompi_count_array_t Counts;
typedef ompi_disp_array_t Displacements;
typedef ompi_disp_array_t NeighborDisplacements;

#define COUNT_AT(array, index) ompi_count_array_get(array, index)
#define COUNTS_CAPTURE(array) \
  .counts = ompi_count_array_ptr(array), .wide_counts = ompi_count_array_is_64bit(array)
#define DISPLACEMENTS_CAPTURE(array) \
  .displacements = ompi_disp_array_ptr(array), .wide_displacements = ompi_disp_array_is_64bit(array)
#define COUNTS_SPREAD(buffer) \
  ((buffer).wide_counts ? ompi_count_array_create_c((buffer).counts) \
                        : ompi_count_array_create((buffer).counts))
#define DISPLACEMENTS_SPREAD(buffer) \
  ((buffer).wide_displacements ? ompi_disp_array_create_c((buffer).displacements) \
                               : ompi_disp_array_create((buffer).displacements))

#else

typedef int Count;
typedef const int* Counts;
typedef const int* Displacements;
typedef const MPI_Aint* NeighborDisplacements;

#define COUNT_AT(array, index) (array)[index]
#define COUNTS_CAPTURE(array) .counts = (array)
#define DISPLACEMENTS_CAPTURE(array) \
  .displacements = (array), .wide_displacements = sizeof(*(array)) > sizeof(int)
#define COUNTS_SPREAD(buffer) (buffer).counts
#define DISPLACEMENTS_SPREAD(buffer) (buffer).displacements

#endif
// clang-format on
