# RONDO_HEADER_ONLY(VARIABLE, OPTION, NAME, PURPOSE, DEBIAN_PACKAGE, SOURCE)
# Substitutes VARIABLE with the flags for a C++ library that is only headers. --with-OPTION names
# its prefix, and the preprocessor takes SOURCE only if the version fits.
AC_DEFUN([RONDO_HEADER_ONLY], [
  m4_pushdef([rondo_with], [with_]m4_translit([$2], [-], [_]))
  $1=
  AS_CASE([${rondo_with:=yes}],
    [no], [AC_MSG_ERROR([Rondo cannot be built without $3.])],
    [yes], [],
    [RONDO_ABSOLUTE_DIR(rondo_with, [--with-$2])
     RONDO_ADD_INCLUDE_DIR([$1], [$rondo_with/include])])
  AC_SUBST([$1])
  m4_popdef([rondo_with])

  rondo_saved_cppflags=$CPPFLAGS
  CPPFLAGS="$$1 $CPPFLAGS"
  AC_LANG_PUSH([C++])
  AC_MSG_CHECKING([for $3])
  AC_COMPILE_IFELSE([AC_LANG_SOURCE([$6])],
    [AC_MSG_RESULT([yes])],
    [AC_MSG_RESULT([no])
     AC_MSG_FAILURE([$CXX finds no headers of $3, which $4.
Install them (Debian and Ubuntu: $5), or give their prefix or their unpacked
source with --with-$2=DIR.])])
  AC_LANG_POP([C++])
  CPPFLAGS=$rondo_saved_cppflags
])

# RONDO_TOML
# Substitutes TOML_CPPFLAGS.
AC_DEFUN([RONDO_TOML], [
  AC_ARG_WITH([tomlplusplus],
    [AS_HELP_STRING([--with-tomlplusplus=DIR],
      [the prefix or unpacked source of toml++ (default: the system's)])])
  RONDO_HEADER_ONLY([TOML_CPPFLAGS], [tomlplusplus], [toml++ 3], [reads tuning files],
    [libtomlplusplus-dev], [[
      #if __has_include(<toml++/impl/version.hpp>)
      #include <toml++/impl/version.hpp>
      #else
      #include <toml++/impl/version.h>
      #endif
      #if TOML_LIB_MAJOR != 3
      #error "not toml++ 3"
      #endif
    ]])
])

# RONDO_JSON
# Substitutes JSON_CPPFLAGS.
AC_DEFUN([RONDO_JSON], [
  AC_ARG_WITH([nlohmann-json],
    [AS_HELP_STRING([--with-nlohmann-json=DIR],
      [the prefix or unpacked source of nlohmann/json (default: the system's)])])
  # ordered_json came with 3.9, and its declaration is much quicker to compile than the library.
  RONDO_HEADER_ONLY([JSON_CPPFLAGS], [nlohmann-json], [nlohmann/json 3.9 or later],
    [writes the report], [nlohmann-json3-dev], [[
      #include <nlohmann/json_fwd.hpp>
      using nlohmann::ordered_json;
    ]])
])
