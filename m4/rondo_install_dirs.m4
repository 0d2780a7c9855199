# RONDO_INSTALL_DIRS
# Substitutes moduledir. Sets rondo_libdir and rondo_moduledir, with their variables expanded.
AC_DEFUN([RONDO_INSTALL_DIRS], [
  AC_ARG_WITH([moduledir],
    [AS_HELP_STRING([--with-moduledir=DIR],
      [where the modulefiles go (default: DATADIR/modulefiles)])])
  AS_CASE([${with_moduledir:-yes}],
    [yes], [moduledir='${datadir}/modulefiles'],
    [/* | \$[]*], [moduledir=$with_moduledir],
    [AC_MSG_ERROR([--with-moduledir=DIR needs an absolute path, and '$with_moduledir' is not one.])])
  AC_SUBST([moduledir])

  _RONDO_EXPAND_DIR([libdir])
  _RONDO_EXPAND_DIR([datadir])
  _RONDO_EXPAND_DIR([moduledir])
  for rondo_dir in "$rondo_libdir" "$rondo_datadir"; do
    AS_CASE([$rondo_dir], [*[[\ ,:]]*],
      [AC_MSG_ERROR([Rondo cannot be installed in '$rondo_dir'.
Open MPI splits its paths at commas and colons, and libtool at spaces: choose a prefix without them.])])
  done
])

# _RONDO_EXPAND_DIR(NAME)
AC_DEFUN([_RONDO_EXPAND_DIR], [
  rondo_$1=$(
    test "$prefix" != NONE || prefix=$ac_default_prefix
    test "$exec_prefix" != NONE || exec_prefix=$prefix
    rondo_dir=$$1
    for rondo_level in moduledir datadir datarootdir prefix; do
      eval "rondo_dir=\"$rondo_dir\""
    done
    AS_ECHO(["$rondo_dir"]))
])
