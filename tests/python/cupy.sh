#!/usr/bin/env bash
# The module on CuPy's arrays.
# shellcheck source=tests/python/common.sh
source "$(dirname "$0")/common.sh"

[[ $("$run_mpi" --driver) == gpu ]] || skip "CuPy needs a real GPU"
find_python mpi4py numpy cupy
use_module_from_build
check_module -- cupy
