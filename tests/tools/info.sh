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
  '^  7 .* 32.0 GiB +9.0 +GPU-'
expect "the sections" "$(grep '^[A-Z]' "$output" | xargs)" "GPUs Links NICs UCX Build"
on_simulator SIMCUDA_GPUS=0 UCX_TLS=no_such_transport
shows 'None: cuInit: CUDA_ERROR_NO_DEVICE' 'Unusable: ucp_init'

printf 'version = 1\n[staging]\nnetwork_min_size = "64K"\n' >"$work/staging.toml"
"$info" --rules --tuning-file "$work/staging.toml" | tee "$output"
shows '^# +allreduce +- +- +node_ring' 'calls below 64 KiB / ranks' '^network_min_size = "64 KiB"$'
explain --nodes 2 --size 8K --tuning-file "$work/staging.toml"
shows 'algorithm +doubling'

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

# Each GPU sends 2 x 7/8 of 256 MiB, at 450 GB/s.
explain --machine nvswitch8 --size 256M
shows 'algorithm +two_shot' 'time +1043.9 us' 'busiest link +NVLink .*: 448 MiB' '^efficiency 100%$'
explain --machine pcie8 --size 256M --algorithm two_shot
shows 'busiest link +socket . to socket .: 1 GiB' '^efficiency 44%$'
explain --machine mesh4 --nodes 2 --nics 1 --bandwidth 10 --size 100M --unmappable
shows 'layout +nested' '1 NIC of 10.0 GB/s' 'bound +10485.8 us, by the links of each node'
explain --machine islands4 --ranks 1
shows 'algorithm +fused'
# shellcheck disable=SC2016 # For the inner shell.
on_simulator SIMCUDA_GPUS=4 SIMCUDA_NVLINK=0+2,1+3 sh -c 'exec "$0" --explain --machine here'
shows '4 ranks and 4 GPUs' 'algorithm +ring' '^efficiency [0-9]+%$'

refuses "'dgx' is not one of nvswitch8, mesh4, pcie8, islands4, here" "$info" --explain -m dgx
refuses "mesh4 has no more GPUs than 4" "$info" --explain --machine mesh4 --ranks 8
refuses "at most 256 ranks" "$info" --explain --machine pcie8 --nodes 33
refuses "--nics needs --machine" "$info" --explain --nics 2
refuses "--nodes needs --explain" "$info" --nodes 2
refuses "'barrier' is not one of allreduce," "$info" --explain -c barrier
refuses "no rank 8 among 8" "$info" --explain --rank 8
refuses "at most 1048576 ranks" "$info" --explain --nodes 1000000
refuses "'0' is not a number above 0" "$info" --explain --bandwidth 0
