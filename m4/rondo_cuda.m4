# RONDO_CUDA
# Substitutes NVCC, NVCC_FLAGS, CUDA_MAJOR, CUDA_CPPFLAGS, CUDA_LIBDIR and CUDART_LIBS.
AC_DEFUN([RONDO_CUDA], [
  AC_ARG_WITH([cuda],
    [AS_HELP_STRING([--with-cuda=DIR],
      [the CUDA Toolkit (default: that of nvcc on PATH, then CUDA_HOME, then /usr/local/cuda)])])
  AC_ARG_VAR([NVCC], [CUDA compiler])
  AC_ARG_VAR([NVCCFLAGS], [extra flags for the CUDA compiler])
  AC_ARG_VAR([NVCC_GENCODE], [GPU architectures as -gencode options, in place of --with-cuda-arch])
  AC_ARG_VAR([CUDAHOSTCXX], [host compiler for the CUDA compiler (default: CXX)])

  rondo_cuda_path=$PATH:${CUDA_HOME:+$CUDA_HOME/bin:}/usr/local/cuda/bin
  AS_IF([test "${with_cuda:-yes}" != yes], [
    RONDO_ABSOLUTE_DIR([with_cuda], [--with-cuda])
    rondo_cuda_path=$with_cuda/bin
  ])
  RONDO_FIND_PROGRAM([NVCC], [nvcc], [$rondo_cuda_path])
  AS_IF([test -z "$NVCC"], [AC_MSG_ERROR([there is no nvcc in $rondo_cuda_path.
Install the CUDA Toolkit (no GPU or driver is needed), or give its prefix with --with-cuda=DIR.])])

  AC_MSG_CHECKING([for the CUDA version])
  rondo_cuda_version=$($NVCC --version | sed -n 's/.*release \([[0-9]][[0-9.]]*\).*/\1/p')
  AC_MSG_RESULT([${rondo_cuda_version:=unknown}])
  AC_SUBST([CUDA_MAJOR], [${rondo_cuda_version%%.*}])
  AS_IF([test "$CUDA_MAJOR" = unknown || test "$CUDA_MAJOR" -lt 12],
    [AC_MSG_ERROR([the CUDA version of $NVCC is $rondo_cuda_version, and Rondo needs 12 or later.
Give the prefix of a newer toolkit with --with-cuda=DIR.])])

  _RONDO_CUDA_ARCHS
  _RONDO_CUDA_COMPILER
  _RONDO_CUDA_RUNTIME
])

AC_DEFUN([_RONDO_CUDA_RUNTIME], [
  # In NVHPC and conda the headers are not beside nvcc, which then knows where they are.
  rondo_cuda_home=$(dirname "$(dirname "$(readlink -f "$NVCC")")")
  AS_IF([test ! -f "$rondo_cuda_home/include/cuda.h"], [
    rondo_dir=$($NVCC $NVCC_FLAGS $NVCCFLAGS --dryrun -c conftest.cu 2>&1 |
      sed -n 's/^.. INCLUDES="-I\([[^"]]*\)".*/\1/p')
    AS_IF([test -d "$rondo_dir"], [rondo_cuda_home=$(cd "$rondo_dir/.." && pwd)])
  ])
  CUDA_LIBDIR=
  for rondo_dir in lib64 lib "lib/$host_cpu-linux-gnu"; do
    AS_IF([test -f "$rondo_cuda_home/$rondo_dir/libcudart.so"],
      [CUDA_LIBDIR=$rondo_cuda_home/$rondo_dir; break])
  done
  AS_IF([test -z "$CUDA_LIBDIR" || test ! -f "$rondo_cuda_home/include/cuda.h"],
    [AC_MSG_ERROR([CUDA $rondo_cuda_version in $rondo_cuda_home lacks libcudart.so or include/cuda.h.
Install the CUDA runtime's development files, or name a whole toolkit with --with-cuda=DIR.])])
  AS_IF([test ! -f "$rondo_cuda_home/include/nvtx3/nvToolsExt.h"],
    [AC_MSG_ERROR([CUDA $rondo_cuda_version in $rondo_cuda_home lacks include/nvtx3/nvToolsExt.h.
Install its NVTX headers (conda: cuda-nvtx-dev), or name a whole toolkit with --with-cuda=DIR.])])

  CUDA_CPPFLAGS= CUDART_LIBS=
  RONDO_ADD_INCLUDE_DIR([CUDA_CPPFLAGS], [$rondo_cuda_home/include])
  RONDO_ADD_LIBRARY_DIR([CUDART_LIBS], [$CUDA_LIBDIR])
  AC_SUBST([CUDA_CPPFLAGS])
  AC_SUBST([CUDA_LIBDIR])
  AC_SUBST([CUDART_LIBS], ["$CUDART_LIBS -lcudart"])
])

# Sets rondo_cuda_archs, in ascending order, and rondo_gencode.
AC_DEFUN([_RONDO_CUDA_ARCHS], [
  AC_ARG_WITH([cuda-arch],
    [AS_HELP_STRING([--with-cuda-arch=LIST],
      [GPU architectures, such as 8.0,9.0 or sm_90a (default: one of each generation)])])

  AS_IF([test "${with_cuda_arch:-yes}" != yes], [set -- "$with_cuda_arch"],
    [test -n "$NVCC_GENCODE"], [set -- "$NVCC_GENCODE"],
    [set --])
  AC_MSG_CHECKING([for GPU architectures])
  rondo_cuda_archs=$("$srcdir/build-aux/cuda-archs" "$($NVCC --list-gpu-code)" "$[@]" 2>&1) ||
    AC_MSG_ERROR([CUDA $rondo_cuda_version $rondo_cuda_archs.
Give some of those to --with-cuda-arch=LIST, or name another toolkit with --with-cuda=DIR.])
  AC_MSG_RESULT([$rondo_cuda_archs])

  AC_DEFINE_UNQUOTED([RONDO_CUDA_ARCHS], ["$rondo_cuda_archs"], [The GPUs that have kernels.])

  rondo_gencode=
  for rondo_arch in $rondo_cuda_archs; do
    rondo_gencode="$rondo_gencode -gencode arch=compute_$rondo_arch,code=sm_$rondo_arch"
  done
  rondo_base_arch=${rondo_arch%[[af]]}
  # PTX lets the driver compile the kernels for a later GPU.
  rondo_gencode="$rondo_gencode -gencode arch=compute_$rondo_base_arch,code=compute_$rondo_base_arch"
])

AC_DEFUN([_RONDO_CUDA_COMPILER], [
  # nvcc takes a single program, so a launcher such as ccache and any options are dropped.
  AS_IF([test -z "$CUDAHOSTCXX"], [
    for rondo_word in $CXX; do
      AS_CASE([$rondo_word], [-*], [break], [CUDAHOSTCXX=$rondo_word])
    done
  ])
  NVCC_FLAGS="-ccbin $CUDAHOSTCXX -std=c++17 -Wno-deprecated-gpu-targets$rondo_gencode"
  AS_IF([test "$enable_werror" = yes], [NVCC_FLAGS="$NVCC_FLAGS -Werror all-warnings"])
  AC_SUBST([NVCC_FLAGS])

  AC_MSG_CHECKING([whether $NVCC compiles a kernel])
  printf '%s\n' '#include <cuda_fp16.h>' '#include <type_traits>' \
    '__global__ void twice(__half* x) { *x = __hadd(*x, *x); }' >conftest.cu
  AS_IF([AM_RUN_LOG([$NVCC $NVCC_FLAGS $NVCCFLAGS -fatbin conftest.cu >conftest.err 2>&1])],
    [AC_MSG_RESULT([yes])],
    [AC_MSG_RESULT([no])
     cat conftest.err >&AS_MESSAGE_LOG_FD
     AC_MSG_ERROR([CUDA $rondo_cuda_version cannot compile a kernel with $CUDAHOSTCXX ($($CUDAHOSTCXX --version 2>&1 | sed '/./!d; q')) and $(getconf GNU_LIBC_VERSION):
$(sed 10q conftest.err)
If the host compiler or C library is too new for it, name an older compiler with
CUDAHOSTCXX=PROGRAM or a newer toolkit with --with-cuda=DIR.])])
  rm -f conftest.cu conftest.fatbin conftest.err
])
