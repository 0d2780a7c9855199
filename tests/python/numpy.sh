#!/usr/bin/env bash
# The module on NumPy's arrays, and on GPU arrays of the test's own.
# shellcheck source=tests/python/common.sh
source "$(dirname "$0")/common.sh"

find_python mpi4py numpy
use_module_from_build
check_module -- numpy
check_module --env SIMCUDA_MPS=1 -- driver
check_module --without-rondo -- driver stream
