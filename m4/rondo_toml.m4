# RONDO_TOML
# Substitutes TOML_CPPFLAGS.
AC_DEFUN([RONDO_TOML], [
  AC_ARG_WITH([tomlplusplus],
    [AS_HELP_STRING([--with-tomlplusplus=DIR],
      [the prefix or unpacked source of toml++ (default: the system's)])])
  TOML_CPPFLAGS=
  AS_CASE([${with_tomlplusplus:=yes}],
    [no], [AC_MSG_ERROR([Rondo cannot be built without toml++.])],
    [yes], [],
    [RONDO_ABSOLUTE_DIR([with_tomlplusplus], [--with-tomlplusplus])
     RONDO_ADD_INCLUDE_DIR([TOML_CPPFLAGS], [$with_tomlplusplus/include])])
  AC_SUBST([TOML_CPPFLAGS])

  rondo_saved_cppflags=$CPPFLAGS
  CPPFLAGS="$TOML_CPPFLAGS $CPPFLAGS"
  AC_MSG_CHECKING([for toml++ 3])
  AC_LANG_PUSH([C++])
  AC_COMPILE_IFELSE([AC_LANG_SOURCE([[
      #if __has_include(<toml++/impl/version.hpp>)
      #include <toml++/impl/version.hpp>
      #else
      #include <toml++/impl/version.h>
      #endif
      #if TOML_LIB_MAJOR != 3
      #error "not toml++ 3"
      #endif
    ]])],
    [AC_MSG_RESULT([yes])],
    [AC_MSG_RESULT([no])
     AC_MSG_FAILURE([$CXX finds no headers of toml++ 3, which reads tuning files.
Install them (Debian and Ubuntu: libtomlplusplus-dev), or give their prefix or their unpacked
source with --with-tomlplusplus=DIR.])])
  AC_LANG_POP([C++])
  CPPFLAGS=$rondo_saved_cppflags
])
