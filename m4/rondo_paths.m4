# RONDO_ADD_INCLUDE_DIR(VARIABLE, DIR)
# Naming /usr/include with -isystem would break the C++ library's #include_next.
AC_DEFUN([RONDO_ADD_INCLUDE_DIR], [
  AS_IF([test "$2" != /usr/include], [$1="$$1 -isystem $2"])
])

# RONDO_ADD_LIBRARY_DIR(VARIABLE, DIR)
# Outside the system's directories, also records DIR as a RUNPATH. Unlike an RPATH it yields to
# LD_LIBRARY_PATH, which is how the tests put the simulated CUDA runtime in place.
# A folder of CUDA's stubs is never recorded: they would hide the real driver.
AC_DEFUN([RONDO_ADD_LIBRARY_DIR], [
  $1="$$1 -L$2"
  AS_CASE([$2],
    [*/stubs | */stubs/*], [],
    [/usr/lib | /usr/lib64 | /usr/lib/*-linux-gnu | /usr/lib/*-linux-gnu/openmpi/lib], [],
    [$1="$$1 -Wl,--enable-new-dtags -Wl,-rpath,$2"])
])

# RONDO_ABSOLUTE_DIR(VARIABLE, OPTION)
# Makes the directory that the user gave to OPTION absolute, or stops if there is none.
AC_DEFUN([RONDO_ABSOLUTE_DIR], [
  AS_IF([test -d "$$1"], [$1=$(cd "$$1" && pwd)],
    [test "$$1" = no], [AC_MSG_ERROR([Rondo cannot be built without what $2=DIR names.])],
    [AC_MSG_ERROR([$2=DIR needs a directory, and '$$1' is not one.])])
  AS_CASE([$$1], [*\ *],
    [AC_MSG_ERROR([$2 names '$$1', but make and libtool split paths at spaces.
Name a symbolic link to it that has none.])])
])

# RONDO_FIND_PROGRAM(VARIABLE, NAMES, PATH)
# Like AC_PATH_PROGS, but a bare name that the user set is looked up, not ignored.
AC_DEFUN([RONDO_FIND_PROGRAM], [
  AS_IF([test -n "$$1"], [
    rondo_program=$(command -v "$$1") ||
      AC_MSG_ERROR([$1='$$1' is not a program. Give one name or path, with no arguments.])
    $1=$rondo_program
  ])
  AC_PATH_PROGS([$1], [$2], [], [$3])
])
