#!/usr/bin/env bash
# A C program builds against the installed librondo through pkg-config, and runs with the installed
# component and without it.
# shellcheck source=tests/tools/common.sh
source "$(dirname "$0")/../tools/common.sh"

make -s -C "$RONDO_BUILD_DIR" install DESTDIR="$work" >/dev/null
installed=$work${libdir:?}

exported=$(nm --dynamic --defined-only --format=posix "$installed/librondo.so" | cut -d ' ' -f 1 | sort)
declared=$(grep -oE '\b(MPIX|Rondo)_[A-Za-z0-9_]+\(' "$top/src/lib/rondo.h" | tr -d '(' | sort -u)
expect "what the library exports" "$exported" "$declared"

read -ra flags < <(PKG_CONFIG_SYSROOT_DIR=$work PKG_CONFIG_PATH=$installed/pkgconfig \
  pkg-config --cflags --libs rondo)
OMPI_CC=cc "${MPIRUN%/*}/mpicc" -std=c99 -Wall -Wextra -Werror "$top/tests/lib/installed.c" \
  -o "$work/program" "${flags[@]}" -Wl,-rpath,"$installed" -isystem "${CUDA_LIBDIR:?}/../include" \
  -L"$CUDA_LIBDIR" -Wl,-rpath,"$CUDA_LIBDIR" -Wl,--enable-new-dtags -lcudart

run() { RONDO_COMPONENT_DIR=$installed/openmpi "$top/tests/run-mpi" -n 2 "$@" "$work/program"; }

path=waiting
if [[ $("$top/tests/run-mpi" --driver) == sim || -n ${CUDA_MPS_PIPE_DIRECTORY-} ]]; then
  path=kernels
fi
expect "with the component" "$(run --env SIMCUDA_MPS=1)" "21 by $path"
run --env SIMCUDA_MPS=1 --mca coll_rondo_report 1 2>"$work/report"
[[ $path == waiting ]] || grep -qE '^rondo: +allreduce .*one_shot, on a stream' "$work/report" ||
  fail "the report lacks the call: $(<"$work/report")"
expect "without it" "$(run --without-rondo)" "21 by waiting"
expect "with it turned off" "$(run --mca coll_rondo_enable 0)" "21 by waiting"
