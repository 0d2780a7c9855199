#!/usr/bin/env bash
# Nodes whose GPUs are joined by NVLink, by PCIe, or by both.
# shellcheck source=tests/mpi/jobs.sh
source "$(dirname "$0")/jobs.sh"

has_mps || exit 77
job 'EvenLinks.*' -n 4 --gpus 4
job 'Collectives.OfLargeBlocks:DerivedTypes.InEveryCollective' -n 4 --gpus 4 \
  --mca coll_rondo_algorithm ring
simulated || exit 0

readonly pairs=(--gpus 4 --env 'SIMCUDA_NVLINK=0+2,1+3')
readonly two_sockets=(--env SIMCUDA_NVLINK=none
  --env "HWLOC_XMLFILE=$abs_top_srcdir/tests/topo/machines/two_islands.xml")

job 'UnevenLinks.*' -n 4 "${pairs[@]}"
job 'Collectives.*:Allocators.*' -n 4 "${pairs[@]}" --mca coll_rondo_algorithm ring
if in_sample 0 2; then job 'UnevenLinks.*' -n 5 --gpus 5 "${two_sockets[@]}"; fi
# A GPU that is hidden from a rank is timed, and no simulated link is as fast as NVLink.
job 'UnevenLinks.*' -n 5 --gpus 5 "${two_sockets[@]}" --env SIMCUDA_NVLINK=all \
  --wrap "$abs_top_srcdir/tests/mpi/with-own-gpu"

readonly islands=(-n 8 --gpus 8 --env 'SIMCUDA_NVLINK=0+2,4+6,1+3,5+7' --mca coll_rondo_test_nodes 2)
job 'NodesOfIslands.*:Collectives.OfLargeBlocks' "${islands[@]}" --mca coll_rondo_network_min_size 0 \
  --mca coll_rondo_network_algorithm node_ring --mca coll_rondo_chunk_size 16384
if ! sampling; then job 'NodesOfIslands.*:Nodes.Every*' "${islands[@]}"; fi
