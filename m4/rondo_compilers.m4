# RONDO_PROBE_FLAGS(VARIABLE, FLAGS)
# Appends to VARIABLE each of FLAGS that the current language's compiler takes without complaint.
AC_DEFUN([RONDO_PROBE_FLAGS], [
  rondo_saved_flags=$[]_AC_LANG_PREFIX[]FLAGS
  rondo_saved_werror=$ac_[]_AC_LANG_ABBREV[]_werror_flag
  ac_[]_AC_LANG_ABBREV[]_werror_flag=yes
  for rondo_flag in $2; do
    AC_MSG_CHECKING([whether the _AC_LANG compiler takes $rondo_flag])
    _AC_LANG_PREFIX[]FLAGS="$rondo_saved_flags $rondo_flag"
    AC_COMPILE_IFELSE([AC_LANG_SOURCE([int main(void) { return 0; }])],
      [$1="$$1 $rondo_flag"; AC_MSG_RESULT([yes])],
      [AC_MSG_RESULT([no])])
  done
  _AC_LANG_PREFIX[]FLAGS=$rondo_saved_flags
  ac_[]_AC_LANG_ABBREV[]_werror_flag=$rondo_saved_werror
])

# RONDO_COMPILERS
# Substitutes RONDO_CFLAGS, RONDO_CXXFLAGS and HIDE_SYMBOLS.
AC_DEFUN([RONDO_COMPILERS], [
  AC_ARG_ENABLE([werror],
    [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])

  # No contraction into fused multiply-adds: the host and the GPU must round alike.
  rondo_common_flags="-pthread -ffp-contract=off -Wall -Wextra -Wshadow -Wformat=2"
  AS_IF([test "$enable_werror" = yes], [rondo_common_flags="$rondo_common_flags -Werror"])

  RONDO_CFLAGS=
  RONDO_PROBE_FLAGS([RONDO_CFLAGS], [$rondo_common_flags -Wstrict-prototypes])

  AC_LANG_PUSH([C++])
  RONDO_CXXFLAGS=-std=c++17
  rondo_saved_flags=$CXXFLAGS
  CXXFLAGS="$RONDO_CXXFLAGS $CXXFLAGS"
  AC_MSG_CHECKING([whether $CXX compiles C++17])
  AC_LINK_IFELSE(
    [AC_LANG_PROGRAM([[#include <optional>]], [[return std::optional(0).value();]])],
    [AC_MSG_RESULT([yes])],
    [AC_MSG_RESULT([no])
     AC_MSG_ERROR([$CXX ($($CXX --version 2>&1 | sed '/./!d; q')) cannot build a C++17 program.
Install g++ or clang++, or name a newer compiler with CXX=PROGRAM.])])
  CXXFLAGS=$rondo_saved_flags
  # GCC takes the files of a unit for headers, and would warn of their private types.
  RONDO_PROBE_FLAGS([RONDO_CXXFLAGS], [$rondo_common_flags -Wnon-virtual-dtor -Wno-subobject-linkage])
  HIDE_SYMBOLS=
  RONDO_PROBE_FLAGS([HIDE_SYMBOLS], [-fvisibility=hidden])
  AC_LANG_POP([C++])

  AC_SUBST([RONDO_CFLAGS])
  AC_SUBST([RONDO_CXXFLAGS])
  AC_SUBST([HIDE_SYMBOLS])
])
