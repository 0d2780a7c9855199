# RONDO_MPI
# Finds Open MPI's public interface.
# Substitutes MPI_CPPFLAGS, MPI_LIBS, MPIRUN, OMPI_INFO, OMPI_VERSION and OMPI_MAJOR.
AC_DEFUN([RONDO_MPI], [
  AC_ARG_WITH([mpi],
    [AS_HELP_STRING([--with-mpi=DIR], [Open MPI's prefix (default: that of mpicc on PATH)])])
  AC_ARG_VAR([MPICC], [Open MPI's C wrapper, which is only asked for its directories])
  AC_ARG_VAR([MPIRUN], [Open MPI's launcher, for the tests])

  rondo_mpi_path=$PATH
  AS_IF([test "${with_mpi:-yes}" != yes], [
    RONDO_ABSOLUTE_DIR([with_mpi], [--with-mpi])
    rondo_mpi_path=$with_mpi/bin
  ])
  # Debian's plain names may belong to another MPI.
  RONDO_FIND_PROGRAM([MPICC], [mpicc.openmpi mpicc], [$rondo_mpi_path])
  AS_IF([test -z "$MPICC"], [AC_MSG_ERROR([there is no mpicc in $rondo_mpi_path.
Install Open MPI (Debian and Ubuntu: libopenmpi-dev), or give its prefix with --with-mpi=DIR.])])

  AC_MSG_CHECKING([for Open MPI's version])
  rondo_ompi_version=$($MPICC --showme:version 2>&1 |
    sed -n 's/.*Open MPI \([[0-9]][[0-9.]]*\).*/\1/p')
  AC_MSG_RESULT([${rondo_ompi_version:-none}])
  AS_CASE([$rondo_ompi_version],
    [4.1.* | 5.0.* | 6.0.*], [],
    [""], [AC_MSG_ERROR([$MPICC does not belong to Open MPI, the only MPI that can load Rondo.
Give Open MPI's prefix with --with-mpi=DIR.])],
    [AC_MSG_ERROR([$MPICC belongs to Open MPI $rondo_ompi_version, and Rondo needs 4.1, 5.0 or 6.0.
Give the prefix of one of those with --with-mpi=DIR.])])
  AC_DEFINE_UNQUOTED([RONDO_MPICC], ["$MPICC"], [The wrapper of the Open MPI that is built for.])
  AC_DEFINE_UNQUOTED([RONDO_OMPI_VERSION], ["$rondo_ompi_version"], [Its release.])
  AC_SUBST([OMPI_VERSION], [$rondo_ompi_version])
  AC_SUBST([OMPI_MAJOR], [${rondo_ompi_version%%.*}])

  rondo_mpi_bindir=$(dirname "$MPICC")
  RONDO_FIND_PROGRAM([MPIRUN], [mpirun.openmpi mpirun], [$rondo_mpi_bindir])
  AC_PATH_PROG([OMPI_INFO], [ompi_info], [], [$rondo_mpi_bindir])

  MPI_CPPFLAGS=-DOMPI_SKIP_MPICXX
  rondo_mpi_incdirs=$($MPICC --showme:incdirs)
  for rondo_dir in $rondo_mpi_incdirs; do
    RONDO_ADD_INCLUDE_DIR([MPI_CPPFLAGS], [$rondo_dir])
  done
  MPI_LIBS=
  for rondo_dir in $($MPICC --showme:libdirs); do
    RONDO_ADD_LIBRARY_DIR([MPI_LIBS], [$rondo_dir])
  done
  # From 6.0 on, Open MPI's internals are in a second library.
  for rondo_library in $($MPICC --showme:libs); do
    MPI_LIBS="$MPI_LIBS -l$rondo_library"
  done

  rondo_saved_cppflags=$CPPFLAGS rondo_saved_libs=$LIBS
  CPPFLAGS="$MPI_CPPFLAGS $CPPFLAGS" LIBS="$MPI_LIBS $LIBS"
  AC_MSG_CHECKING([whether an MPI program links])
  AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <mpi.h>]], [[return MPI_Init(0, 0);]])],
    [AC_MSG_RESULT([yes])],
    [AC_MSG_RESULT([no])
     AC_MSG_FAILURE([$CC cannot link a program with Open MPI $rondo_ompi_version, using
  $MPI_CPPFLAGS $MPI_LIBS
Install Open MPI's development files (Debian and Ubuntu: libopenmpi-dev), or name the compiler
that built it with CC=PROGRAM.])])
  CPPFLAGS=$rondo_saved_cppflags LIBS=$rondo_saved_libs

  AC_SUBST([MPI_CPPFLAGS])
  AC_SUBST([MPI_LIBS])
])

# RONDO_MPI_FORTRAN
# Substitutes MPIFC and defines the conditional HAVE_MPI_F08. Only tests and examples need them.
AC_DEFUN([RONDO_MPI_FORTRAN], [
  AC_REQUIRE([RONDO_MPI])
  AC_ARG_VAR([MPIFC], [Open MPI's Fortran wrapper, for tests and examples])
  AS_IF([test -z "$MPIFC"],
    [AC_PATH_PROGS([MPIFC], [mpifort.openmpi mpifort], [false], [$rondo_mpi_bindir])])

  AC_MSG_CHECKING([whether $MPIFC links a program that uses mpi_f08])
  printf '%s\n' 'use mpi_f08' 'call MPI_Init()' 'end' >conftest.f90
  AS_IF([AM_RUN_LOG([$MPIFC -o conftest conftest.f90])],
    [rondo_have_mpi_f08=yes], [rondo_have_mpi_f08=no])
  rm -f conftest conftest.f90
  AC_MSG_RESULT([$rondo_have_mpi_f08])
  AM_CONDITIONAL([HAVE_MPI_F08], [test $rondo_have_mpi_f08 = yes])
])
