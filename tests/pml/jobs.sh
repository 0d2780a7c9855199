# shellcheck shell=bash
# Sourced by the scripts beside it.
# shellcheck source=tests/mpi/jobs.sh
source "$(dirname "${BASH_SOURCE[0]}")/../mpi/jobs.sh"

seed=${RONDO_TEST_SEED:-1}

# pml_job FILTER RUN_MPI_OPTION...: each has a seed of its own.
pml_job() {
  job "$1" --mca pml_rondo_enable 1 --env "RONDO_TEST_SEED=$seed" "${@:2}"
  seed=$((seed + 1))
}

# exchange_job PATHS_TAKEN PATHS_NOT_TAKEN RUN_MPI_OPTION...
exchange_job() {
  pml_job 'Exchanges.*' --env "RONDO_TEST_PATHS=$1" --env "RONDO_TEST_NO_PATHS=$2" "${@:3}"
}
