#!/usr/bin/env bash
# The module on PyTorch's tensors, which are on the host unless there is a real GPU.
# shellcheck source=tests/python/common.sh
source "$(dirname "$0")/common.sh"

find_python mpi4py numpy torch
use_module_from_build
check_module -- torch
