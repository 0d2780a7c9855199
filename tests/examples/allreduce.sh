#!/usr/bin/env bash
# shellcheck source=tests/examples/common.sh
source "$(dirname "$0")/common.sh"

runs_on_kernels -n 4 "$programs/allreduce"
