#!/usr/bin/env bash
# contrib/compare-model puts the model's times beside measured ones.
# shellcheck source=tests/tools/common.sh
source "$(dirname "$0")/common.sh"

export RONDO_TEST_DRIVER=sim SIMCUDA_GPUS=2 SIZE=1M
LD_LIBRARY_PATH=$RONDO_BUILD_DIR/tests/simcuda/.libs PATH=$RONDO_BUILD_DIR/src/tools:$PATH \
  "$top/contrib/compare-model" "$top/tests/run-mpi" -n 2 | tee "$work/table"

expect "collectives" "$(awk 'NR > 1 { print $1 }' "$work/table" | paste -sd ' ')" \
  "allreduce reduce bcast allgather reduce_scatter_block alltoall"
expect "rows with a bound, a longer modelled time, and a measured one" \
  "$(awk 'NR > 1 && $2 > 0 && $3 > $2 && $4 > 0' "$work/table" | wc -l)" 6
