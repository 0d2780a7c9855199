# RONDO_NCCL
# Defines RONDO_WITH_NCCL as 0 or 1, and RONDO_NCCL_LIBDIR. Rondo declares what it calls and opens
# libnccl.so.2 when it first needs it, so the build itself needs no part of NCCL.
AC_DEFUN([RONDO_NCCL], [
  AC_ARG_WITH([nccl],
    [AS_HELP_STRING([--with-nccl@<:@=DIR@:>@],
      [let NCCL run the calls at which it is faster; DIR is its prefix, for jobs whose library
       path lacks it (default: no)])],
    [], [with_nccl=no])
  rondo_nccl_libdir=
  AS_CASE([$with_nccl],
    [no], [rondo_with_nccl=0 rondo_nccl=no],
    [yes], [rondo_with_nccl=1 rondo_nccl="from each job's library path"],
    [RONDO_ABSOLUTE_DIR([with_nccl], [--with-nccl])
     for rondo_dir in lib64 lib "lib/$host_cpu-linux-gnu"; do
       AS_IF([test -f "$with_nccl/$rondo_dir/libnccl.so.2"],
         [rondo_nccl_libdir=$with_nccl/$rondo_dir; break])
     done
     AS_IF([test -z "$rondo_nccl_libdir"], [AC_MSG_ERROR([$with_nccl lacks lib/libnccl.so.2.
Give --with-nccl=DIR the prefix of NCCL, or leave DIR out to use each job's library path.])])
     rondo_with_nccl=1 rondo_nccl=$rondo_nccl_libdir])
  AC_SUBST([WITH_NCCL], [$rondo_with_nccl])
  AC_DEFINE_UNQUOTED([RONDO_WITH_NCCL], [$rondo_with_nccl], [1 if NCCL may run calls.])
  AC_DEFINE_UNQUOTED([RONDO_NCCL_LIBDIR], ["$rondo_nccl_libdir"],
    [Where libnccl.so.2 is if the loader does not find it, or nothing.])
])
