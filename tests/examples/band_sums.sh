#!/usr/bin/env bash
# shellcheck source=tests/examples/common.sh
source "$(dirname "$0")/common.sh"

[[ -x $programs/band_sums ]] || skip "configure found no Fortran compiler with mpi_f08"
runs_on_kernels -n 3 "$programs/band_sums"
