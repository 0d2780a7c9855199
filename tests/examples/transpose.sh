#!/usr/bin/env bash
# shellcheck source=tests/examples/common.sh
source "$(dirname "$0")/common.sh"

runs_on_kernels -n 3 "$programs/transpose" 50
