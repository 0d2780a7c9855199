# RONDO_UCX
# Substitutes UCX_CPPFLAGS, UCX_LIBDIR and UCX_LDFLAGS. The component opens libucp.so.0 when it
# first needs it, so the flags only tell the loader where to look.
AC_DEFUN([RONDO_UCX], [
  AC_ARG_WITH([ucx],
    [AS_HELP_STRING([--with-ucx=DIR], [UCX's prefix (default: Open MPI's, then the system's)])])
  RONDO_LOCATE_DEPENDENCY([ucx], [UCX], [ucp/api/ucp.h], [libucp.so.0])
  AC_SUBST([UCX_CPPFLAGS], [$rondo_dep_cppflags])
  AC_SUBST([UCX_LIBDIR], [$rondo_dep_libdir])
  AC_SUBST([UCX_LDFLAGS], [${UCX_LIBDIR:+"-Wl,--enable-new-dtags -Wl,-rpath,$UCX_LIBDIR"}])

  rondo_saved_cppflags=$CPPFLAGS
  CPPFLAGS="$UCX_CPPFLAGS $CPPFLAGS"
  AC_MSG_CHECKING([for UCX's version])
  AC_COMPUTE_INT([rondo_number], [UCP_API_MAJOR * 1000 + UCP_API_MINOR],
    [[#include <ucp/api/ucp.h>]],
    [AC_MSG_RESULT([none])
     AC_MSG_ERROR([there is no ucp/api/ucp.h that compiles.
Install UCX (Debian and Ubuntu: libucx-dev), or give its prefix with --with-ucx=DIR.])])
  CPPFLAGS=$rondo_saved_cppflags
  rondo_ucx_version=$((rondo_number / 1000)).$((rondo_number % 1000))
  AC_MSG_RESULT([$rondo_ucx_version])
  AS_IF([test "$rondo_number" -lt 1012],
    [AC_MSG_ERROR([UCX's version is $rondo_ucx_version, and Rondo needs 1.12 or later.
Give the prefix of a newer one with --with-ucx=DIR.])])
])
