# RONDO_OMPI_INTERNALS
# Finds the internal headers that a component is compiled against.
# Substitutes OMPI_INTERNAL_CPPFLAGS, which includes MPI_CPPFLAGS.
AC_DEFUN([RONDO_OMPI_INTERNALS], [
  AC_REQUIRE([RONDO_MPI])
  AC_ARG_WITH([ompi-source],
    [AS_HELP_STRING([--with-ompi-source=PATH],
      [the source tarball, or a configured source tree, of the same Open MPI, if that installs no
       internal headers])])

  OMPI_INTERNAL_CPPFLAGS=
  AS_IF([test -f "$with_ompi_source"], [_RONDO_OMPI_DERIVE])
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
directories with CPPFLAGS=-IDIR. If one of Open MPI's own is missing, use --with-ompi-source=TARBALL.])])
  _RONDO_OMPI_LAYOUT
  CPPFLAGS=$rondo_saved_cppflags

  AC_SUBST([OMPI_INTERNAL_CPPFLAGS])
])

AC_DEFUN([_RONDO_OMPI_LAYOUT], [
  rondo_saved_libs=$LIBS
  LIBS="$MPI_LIBS $LIBS"
  AC_MSG_CHECKING([whether they match the library])
  AC_LINK_IFELSE([AC_LANG_SOURCE([[#include "$srcdir/build-aux/check-ompi-layout.c"]])], [
    AS_IF([test "$cross_compiling" = yes], [rondo_ompi_fit="not checked when cross-compiling"],
      [rondo_differences=$(./conftest$EXEEXT 2>&1)], [rondo_ompi_fit="they match the library"],
      [AC_MSG_RESULT([no])
       AC_MSG_ERROR([the headers in $rondo_ompi_headers do not match the library of Open MPI $rondo_ompi_version ($MPICC):
$rondo_differences
Give --with-ompi-source=TARBALL the source that it was built from, with the same patches.])])
  ], [
    AC_MSG_RESULT([no])
    AC_MSG_FAILURE([the headers in $rondo_ompi_headers name symbols that Open MPI $rondo_ompi_version ($MPICC) lacks.
Give --with-ompi-source=TARBALL the source that it was built from, with the same patches.])
  ])
  AC_MSG_RESULT([$rondo_ompi_fit])
  LIBS=$rondo_saved_libs
])

# Replaces the tarball in with_ompi_source by a tree in the build directory.
AC_DEFUN([_RONDO_OMPI_DERIVE], [
  AC_MSG_NOTICE([deriving the internal headers of Open MPI $rondo_ompi_version, which takes a minute or two])
  rm -rf ompi-source
  CC=$CC "$srcdir/build-aux/derive-ompi-headers" "$OMPI_INFO" "$with_ompi_source" ompi-source \
    >&AS_MESSAGE_LOG_FD || AC_MSG_ERROR([the headers could not be derived from $with_ompi_source.])
  with_ompi_source=ompi-source
])

AC_DEFUN([_RONDO_OMPI_INSTALLED], [
  rondo_ompi_headers=
  for rondo_dir in $rondo_mpi_incdirs; do
    AS_IF([test -f "$rondo_dir/openmpi/ompi/mca/coll/coll.h"],
      [rondo_ompi_headers=$rondo_dir/openmpi; break])
  done
  AS_IF([test -z "$rondo_ompi_headers"],
    [AC_MSG_ERROR([Open MPI $rondo_ompi_version ($MPICC) was installed without its internal headers.
Give --with-ompi-source=TARBALL the source of that version, such as openmpi-$rondo_ompi_version.tar.bz2,
and configure derives them. Open MPI is not rebuilt.])])
  RONDO_ADD_INCLUDE_DIR([OMPI_INTERNAL_CPPFLAGS], [$rondo_ompi_headers])
])

AC_DEFUN([_RONDO_OMPI_SOURCE], [
  AS_IF([test ! -e "$with_ompi_source"],
    [AC_MSG_ERROR([--with-ompi-source needs a tarball or a directory, and there is no '$with_ompi_source'.])])
  RONDO_ABSOLUTE_DIR([with_ompi_source], [--with-ompi-source])
  rondo_ompi_config=$with_ompi_source/opal/include/opal_config.h
  AS_IF([test ! -f "$rondo_ompi_config" || test ! -f "$with_ompi_source/Makefile"],
    [AC_MSG_ERROR([$with_ompi_source is not a configured Open MPI tree.
Give --with-ompi-source the tarball itself, or run Open MPI's ./configure in that tree.])])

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
