#!/usr/bin/env bash
# rondo-info describes a simulated node, explains calls, and refuses bad options with a reason.
# shellcheck source=tests/tools/common.sh
source "$(dirname "$0")/common.sh"

info=$RONDO_BUILD_DIR/src/tools/rondo-info
output=$work/output

# shows REGEX...: each matches a line of the last output.
shows() {
  local pattern
  for pattern; do grep -qE -- "$pattern" "$output" || fail "no line matches '$pattern'"; done
}

on_simulator() {
  env -u CUDA_VISIBLE_DEVICES LD_LIBRARY_PATH="$RONDO_BUILD_DIR/tests/simcuda/.libs" \
    UCX_MODULES=^cuda UCX_NET_DEVICES=lo "$@" "$info" | tee "$output"
}

explain() { "$info" --explain "$@" | tee "$output"; }

on_simulator SIMCUDA_GPUS=8 SIMCUDA_PEERS=0+2+4+6,1+3+5+7 \
  HWLOC_XMLFILE="$top/tests/topo/machines/two_islands.xml"
shows "fits +Open MPI $OMPI_MAJOR\." 'islands +\{0 2 4 6\} \{1 3 5 7\}' \
  'ring +0 2 4 6 1 3 5 7 \(2 hops without' '^  0 +0000:10:00.0 +0 .* mlx5_' 'CUDA memory +no' \
  'allreduce +- +- +node_ring'
on_simulator SIMCUDA_GPUS=0 UCX_TLS=no_such_transport
shows 'None: cuInit: CUDA_ERROR_NO_DEVICE' 'Unusable: ucp_init'

explain --ranks 4 --gpus 1 --size 1M
shows 'algorithm +fused' 'reduce 1 MiB, 4 to 4'
explain --nodes 2 --size 8
shows 'path +staged'
# Each of 8 lanes sends 2 x 3/4 of its eighth.
explain --nodes 4 --size 64M --rank 9 --latency 1 --bandwidth 100
shows 'algorithm +node_ring' 'sends +12 MiB' 'peers +2$' 'busiest link +96 MiB' \
  '^  1 +- +- +reduce 1 MiB, 8 to 1 +17$'
explain --nodes 10000 --size 4M --collective bcast --rank 8
shows 'algorithm +node_tree' 'peers +3$' 'steps +13$'
explain --nodes 3 --collective exscan
shows 'layout +flat'
explain --nodes 3 --reproducible
shows 'algorithm +ordered'

refuses "--nodes needs --explain" "$info" --nodes 2
refuses "'barrier' is not one of allreduce," "$info" --explain -c barrier
refuses "no rank 8 among 8" "$info" --explain --rank 8
refuses "at most 1048576 ranks" "$info" --explain --nodes 1000000
refuses "'0' is not a number above 0" "$info" --explain --bandwidth 0
