# RONDO_OMPI_INTERNALS
# Finds the internal headers that a component is compiled against.
# Substitutes OMPI_INTERNAL_CPPFLAGS, which includes MPI_CPPFLAGS.
AC_DEFUN([RONDO_OMPI_INTERNALS], [
  AC_REQUIRE([RONDO_MPI])
  AC_ARG_WITH([ompi-source],
    [AS_HELP_STRING([--with-ompi-source=DIR],
      [a configured source tree of the same Open MPI, if that installs no internal headers])])

  OMPI_INTERNAL_CPPFLAGS=
  AS_IF([test "${with_ompi_source:-no}" = no], [_RONDO_OMPI_INSTALLED], [_RONDO_OMPI_SOURCE])
  OMPI_INTERNAL_CPPFLAGS="$OMPI_INTERNAL_CPPFLAGS $MPI_CPPFLAGS"

  # ompi/op/op.h includes this header, which Open MPI never installs.
  AS_IF([test ! -f "$rondo_ompi_headers/ompi/mpi/fortran/base/fint_2_int.h"], [
    RONDO_ADD_INCLUDE_DIR([OMPI_INTERNAL_CPPFLAGS], [$(cd "$srcdir" && pwd)/build-aux/ompi-stand-in])
  ])

  rondo_saved_cppflags=$CPPFLAGS
  CPPFLAGS="$OMPI_INTERNAL_CPPFLAGS $CPPFLAGS"
  AC_MSG_CHECKING([whether Open MPI's internal headers compile])
  AC_COMPILE_IFELSE([AC_LANG_SOURCE([[
      #include "ompi_config.h"
      #include "ompi/communicator/communicator.h"
      #include "ompi/mca/coll/coll.h"
      #include "ompi/op/op.h"
    ]])],
    [AC_MSG_RESULT([yes])],
    [AC_MSG_RESULT([no])
     AC_MSG_FAILURE([the headers of Open MPI $rondo_ompi_version in $rondo_ompi_headers do not compile.
They need those of the PMIx, hwloc and libevent that Open MPI was configured with: add their
directories with CPPFLAGS=-IDIR. If one of Open MPI's own is missing, use --with-ompi-source=DIR.])])
  CPPFLAGS=$rondo_saved_cppflags

  AC_SUBST([OMPI_INTERNAL_CPPFLAGS])
])

AC_DEFUN([_RONDO_OMPI_INSTALLED], [
  rondo_ompi_headers=
  for rondo_dir in $rondo_mpi_incdirs; do
    AS_IF([test -f "$rondo_dir/openmpi/ompi/mca/coll/coll.h"],
      [rondo_ompi_headers=$rondo_dir/openmpi; break])
  done
  AS_IF([test -z "$rondo_ompi_headers"],
    [AC_MSG_ERROR([Open MPI $rondo_ompi_version ($MPICC) was installed without its internal headers.
Unpack the source of that version, run its ./configure with the options that ompi_info shows (there
is no need to build it), and name the tree with --with-ompi-source=DIR.])])
  RONDO_ADD_INCLUDE_DIR([OMPI_INTERNAL_CPPFLAGS], [$rondo_ompi_headers])
])

AC_DEFUN([_RONDO_OMPI_SOURCE], [
  RONDO_ABSOLUTE_DIR([with_ompi_source], [--with-ompi-source])
  rondo_ompi_config=$with_ompi_source/opal/include/opal_config.h
  AS_IF([test ! -f "$rondo_ompi_config" || test ! -f "$with_ompi_source/Makefile"],
    [AC_MSG_ERROR([$with_ompi_source is not a configured Open MPI tree.
Run Open MPI's ./configure there first; there is no need to build it.])])

  rondo_tree_version=$(sed -n 's/^.define OMPI_VERSION "\([[0-9.]]*\).*/\1/p' "$rondo_ompi_config")
  AS_IF([test "$rondo_tree_version" != "$rondo_ompi_version"],
    [AC_MSG_ERROR([$with_ompi_source holds Open MPI $rondo_tree_version, but $MPICC belongs to $rondo_ompi_version.
Structures change between releases: use the source of $rondo_ompi_version, or another --with-mpi=DIR.])])

  # The tree may have been configured outside its source directory.
  rondo_ompi_headers=$(cd "$with_ompi_source" && cd "$(sed -n 's/^top_srcdir = //p' Makefile)" && pwd)
  for rondo_tree in $(printf '%s\n' "$with_ompi_source" "$rondo_ompi_headers" | uniq); do
    for rondo_dir in "$rondo_tree" "$rondo_tree/opal/include" "$rondo_tree/ompi/include"; do
      RONDO_ADD_INCLUDE_DIR([OMPI_INTERNAL_CPPFLAGS], [$rondo_dir])
    done
  done
  # Its makefile knows where it found PMIx, hwloc and libevent.
  for rondo_flag in $(sed -n 's/^CPPFLAGS = //p' "$with_ompi_source/Makefile"); do
    AS_CASE([$rondo_flag],
      [-I/*], [RONDO_ADD_INCLUDE_DIR([OMPI_INTERNAL_CPPFLAGS], [${rondo_flag@%:@-I}])])
  done
])
