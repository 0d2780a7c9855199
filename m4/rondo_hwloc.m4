# RONDO_HWLOC
# Substitutes HWLOC_CPPFLAGS and HWLOC_LIBS.
AC_DEFUN([RONDO_HWLOC], [
  AC_ARG_WITH([hwloc],
    [AS_HELP_STRING([--with-hwloc=DIR], [hwloc's prefix (default: Open MPI's, then the system's)])])
  RONDO_LOCATE_DEPENDENCY([hwloc], [hwloc], [hwloc.h], [libhwloc.so])
  rondo_hwloc_libdir=$rondo_dep_libdir
  HWLOC_LIBS=
  AS_IF([test -n "$rondo_hwloc_libdir"], [RONDO_ADD_LIBRARY_DIR([HWLOC_LIBS], [$rondo_hwloc_libdir])])
  AC_SUBST([HWLOC_CPPFLAGS], [$rondo_dep_cppflags])
  AC_SUBST([HWLOC_LIBS], ["$HWLOC_LIBS -lhwloc"])

  rondo_saved_cppflags=$CPPFLAGS rondo_saved_libs=$LIBS
  CPPFLAGS="$HWLOC_CPPFLAGS $CPPFLAGS" LIBS="$HWLOC_LIBS $LIBS"
  AC_MSG_CHECKING([for hwloc 2])
  AC_LINK_IFELSE([AC_LANG_PROGRAM([[
      #include <hwloc.h>
      #if HWLOC_API_VERSION >> 16 != 2
      #error "not hwloc 2"
      #endif
    ]], [[return hwloc_get_api_version() == 0;]])],
    [AC_MSG_RESULT([yes])],
    [AC_MSG_RESULT([no])
     AC_MSG_FAILURE([$CC cannot link a program with hwloc 2, using
  $HWLOC_CPPFLAGS $HWLOC_LIBS
Install hwloc 2 (Debian and Ubuntu: libhwloc-dev), or give its prefix with --with-hwloc=DIR.])])
  CPPFLAGS=$rondo_saved_cppflags LIBS=$rondo_saved_libs
])
