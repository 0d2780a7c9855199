#!/usr/bin/env bash
# Calls that repeat until one thing changes. RONDO_TEST_SEED makes it a different search, and
# With 20 rounds, every call meets every kind of change.
sample_rounds 3 20
# shellcheck source=tests/mpi/jobs.sh
source "$(dirname "$0")/jobs.sh"

seed=${RONDO_TEST_SEED:-1}
readonly checked=(--mca coll_rondo_test_caches 1)
readonly any_size=(--mca coll_rondo_network_min_size 0)
readonly impatient=(--mca coll_rondo_mapping_timeout 1)

# history_job FILTER RUN_MPI_OPTION...
history_job() {
  job "$@" --env "RONDO_TEST_SEED=$seed"
  seed=$((seed + 1))
}

# One GPU, a GPU for each rank, and GPUs that are shared unevenly.
history_job 'Histories.*' -n 3 --gpus 1
history_job 'Histories.One*' -n 3 --gpus 3 --mca coll_rondo_algorithm ring "${checked[@]}" \
  --mca coll_rondo_device_sync 0 --mca coll_rondo_mixed_on_kernels 0
history_job 'Histories.*' -n 3 --gpus 2 --mca coll_rondo_map_small 1 "${checked[@]}"

# Between nodes: the nested layout where it is possible, and then the flat one throughout.
history_job 'Histories.One*' -n 4 --gpus 1 --mca coll_rondo_test_nodes 2 "${any_size[@]}"
history_job 'Histories.One*' -n 3 --gpus 1 --mca coll_rondo_test_nodes 2 "${any_size[@]}" \
  --mca coll_rondo_zero_copy 0

history_job 'Timeouts.OnOneRank*' -n 3 --gpus 2 "${impatient[@]}"
if simulated; then
  history_job 'Timeouts.AfterANewGpu*' -n 4 --gpus 4 --mca coll_rondo_algorithm ring \
    "${impatient[@]}"
  job 'FullGpu.*' -n 2 --gpus 1 --env SIMCUDA_MEMORY=64M
fi
