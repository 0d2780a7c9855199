#!/usr/bin/env bash
# Random calls. RONDO_TEST_SEED and RONDO_TEST_ROUNDS make it a longer or a different search.
# shellcheck source=tests/mpi/jobs.sh
source "$(dirname "$0")/jobs.sh"

sample_rounds 200 400
seed=${RONDO_TEST_SEED:-1}

# random_job RUN_MPI_OPTION...
random_job() {
  job 'RandomCalls.*' "$@" --env "RONDO_TEST_SEED=$seed"
  seed=$((seed + 1))
}

random_job -n 4 --gpus 1
random_job -n 4 --gpus 3 --mca coll_rondo_check 1
random_job -n 5 --gpus 2 --mca coll_rondo_test_nodes 3 --mca coll_rondo_network_min_size 0
if simulated; then
  random_job -n 5 --gpus 1 --mca coll_rondo_check 1 --mca coll_rondo_scratch_size 65536
  random_job -n 6 --gpus 4 --mca coll_rondo_scratch_size 65536
fi
