# RONDO_LOCATE_DEPENDENCY(OPTION, NAME, HEADER, LIBRARY)
# Looks in the prefix given to --with-OPTION or, by default, in Open MPI's: a process can hold only
# one copy of a library, so Rondo must use the one that Open MPI loads. Sets rondo_dep_cppflags and
# rondo_dep_libdir, both empty if the compiler's and the linker's own directories are to be used.
AC_DEFUN([RONDO_LOCATE_DEPENDENCY], [
  AC_REQUIRE([RONDO_MPI])
  AC_REQUIRE([RONDO_CUDA])
  AS_CASE([${with_$1:=yes}],
    [no], [AC_MSG_ERROR([Rondo cannot be built without $2.])],
    [yes], [rondo_dep_prefix=$(dirname "$rondo_mpi_bindir")],
    [RONDO_ABSOLUTE_DIR([with_$1], [--with-$1])
     rondo_dep_prefix=$with_$1])

  rondo_dep_cppflags= rondo_dep_libdir=
  for rondo_dir in lib64 lib "lib/$host_cpu-linux-gnu"; do
    AS_IF([test -f "$rondo_dep_prefix/include/$3" && test -f "$rondo_dep_prefix/$rondo_dir/$4"],
      [rondo_dep_libdir=$rondo_dep_prefix/$rondo_dir; break])
  done
  AS_IF([test -z "$rondo_dep_libdir" && test "$with_$1" != yes],
    [AC_MSG_ERROR([$rondo_dep_prefix lacks include/$3 or lib/$4.
Give --with-$1=DIR the prefix of $2, with its development files.])])

  AS_IF([test "$rondo_dep_prefix" = /usr], [rondo_dep_libdir=])
  AS_IF([test -n "$rondo_dep_libdir"], [
    # A conda prefix may hold the headers of another CUDA, which must not come first.
    AS_IF([test -f "$rondo_dep_prefix/include/cuda.h"], [rondo_dep_cppflags=$CUDA_CPPFLAGS])
    RONDO_ADD_INCLUDE_DIR([rondo_dep_cppflags], [$rondo_dep_prefix/include])
  ])
])
