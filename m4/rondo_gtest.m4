# RONDO_GTEST
# Substitutes GTEST_CFLAGS and GTEST_LIBS, and defines the conditional HAVE_GTEST.
# GTEST_LIBS provides main(), unless the program has its own.
AC_DEFUN([RONDO_GTEST], [
  AC_ARG_VAR([GTEST_CFLAGS], [compiler flags for GoogleTest])
  AC_ARG_VAR([GTEST_LIBS], [linker flags for GoogleTest (default: -lgtest_main -lgtest)])
  : "${GTEST_LIBS:=-lgtest_main -lgtest}"

  AC_LANG_PUSH([C++])
  rondo_saved_flags=$CXXFLAGS rondo_saved_libs=$LIBS
  CXXFLAGS="-std=c++17 -pthread $GTEST_CFLAGS $CXXFLAGS -O0" LIBS="$GTEST_LIBS $LIBS"
  AC_MSG_CHECKING([for GoogleTest])
  AC_LINK_IFELSE([AC_LANG_SOURCE([[
      #include <gtest/gtest.h>
      TEST(Configure, Links) {}
    ]])],
    [rondo_have_gtest=yes], [rondo_have_gtest=no])
  AC_MSG_RESULT([$rondo_have_gtest])
  CXXFLAGS=$rondo_saved_flags LIBS=$rondo_saved_libs
  AC_LANG_POP([C++])

  AS_IF([test $rondo_have_gtest = no],
    [AC_MSG_WARN([without GoogleTest, 'make check' leaves out the tests that use it.
Install it (Debian and Ubuntu: libgtest-dev), or set GTEST_CFLAGS and GTEST_LIBS.])])
  AM_CONDITIONAL([HAVE_GTEST], [test $rondo_have_gtest = yes])
])
