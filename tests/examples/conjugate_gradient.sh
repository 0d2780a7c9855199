#!/usr/bin/env bash
# shellcheck source=tests/examples/common.sh
source "$(dirname "$0")/common.sh"

need_gpu
runs_on_kernels -n 3 "$programs/conjugate_gradient" 64
runs_on_kernels -n 3 "$programs/conjugate_gradient_graph" 64
