#!/usr/bin/env bash
# The same bits wherever the ranks and their buffers are.
# shellcheck source=tests/mpi/jobs.sh
source "$(dirname "$0")/jobs.sh"

readonly ordered=(--mca coll_rondo_reproducible 1 --mca coll_rondo_network_min_size 0)

job 'Reproducible.*' -n 4 --gpus 1 "${ordered[@]}"
job 'Reproducible.*' -n 5 --gpus 2 "${ordered[@]}" --mca coll_rondo_algorithm ring
job 'Reproducible.*' -n 5 --gpus 2 "${ordered[@]}" --mca coll_rondo_test_nodes 3 \
  --mca coll_rondo_chunk_size 16384
if "$run_mpi" --can-simulate-nodes; then
  job 'Reproducible.*' --nodes 2,1,2 --gpus 2 "${ordered[@]}"
fi
if simulated; then
  job 'Reproducible.FloatSums' -n 4 --gpus 4 "${ordered[@]}" --env SIMCUDA_PEERS=0+1,1+2,2+3,3+0
fi

job 'RandomCalls.*:Residency.*:Progress.Host*:Communicators.ADuplicate*' -n 4 --gpus 2 "${ordered[@]}"
