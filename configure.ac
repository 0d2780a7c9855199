AC_PREREQ([2.69])
AC_INIT([Rondo], [0.2.0])
AC_CONFIG_SRCDIR([src/local.am])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([m4])
# The makefiles are written for GNU make.
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

RONDO_INSTALL_DIRS
AC_CANONICAL_HOST
AC_PROG_CC
AC_PROG_CXX

RONDO_COMPILERS
RONDO_MPI
RONDO_CUDA
RONDO_UCX
RONDO_NCCL
RONDO_HWLOC
RONDO_TOML
RONDO_JSON
# From here on the steps are slow, and so they come after those that a mistake would stop.
RONDO_OMPI_INTERNALS
RONDO_MPI_FORTRAN
RONDO_GTEST
LT_INIT([disable-static])

AC_CONFIG_HEADERS([config.h])
AC_CONFIG_FILES([Makefile tests/environment.sh])
AC_OUTPUT

AS_ECHO(["
Rondo $PACKAGE_VERSION
  component    $rondo_libdir/openmpi/mca_coll_rondo.so
  modulefiles  $rondo_moduledir/rondo
  compilers    $CC, $CXX
  Open MPI     $rondo_ompi_version ($MPICC)
  its headers  $rondo_ompi_headers ($rondo_ompi_fit)
  CUDA         $rondo_cuda_version ($NVCC, with $CUDAHOSTCXX)
  kernels for  $rondo_cuda_archs, and PTX for the last
  UCX          $rondo_ucx_version (${UCX_LIBDIR:-system})
  NCCL         $rondo_nccl
  hwloc        ${rondo_hwloc_libdir:-system}
  GoogleTest   $rondo_have_gtest
  mpi_f08      $rondo_have_mpi_f08
"])
