#!/usr/bin/env bash
# shellcheck source=tests/examples/common.sh
source "$(dirname "$0")/common.sh"

need_gpu
find_python mpi4py torch
training=(-n 4 "${with_this_mpi[@]}" "$python" "$sources/torch_data_parallel.py")
runs_on_kernels "${training[@]}"
use_module_from_build
runs_on_kernels "${training[@]}" --dtype bfloat16
