#!/usr/bin/env bash
# shellcheck source=tests/examples/common.sh
source "$(dirname "$0")/common.sh"

need_gpu
need_python_modules mpi4py cupy
runs_on_kernels -n 4 "$python" "$sources/cupy_power_iteration.py"
