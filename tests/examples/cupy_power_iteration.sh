#!/usr/bin/env bash
# shellcheck source=tests/examples/common.sh
source "$(dirname "$0")/common.sh"

need_gpu
find_python mpi4py cupy
runs_on_kernels -n 4 "${with_this_mpi[@]}" "$python" "$sources/cupy_power_iteration.py"
