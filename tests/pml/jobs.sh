# shellcheck shell=bash
# Sourced by the scripts beside it.
# shellcheck source=tests/mpi/jobs.sh
source "$(dirname "${BASH_SOURCE[0]}")/../mpi/jobs.sh"

seed=${RONDO_TEST_SEED:-1}

# shellcheck disable=SC2034 # For the scripts.
readonly ucx=(--mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any)
# conda-forge's Open MPI has its CUDA support turned off.
# shellcheck disable=SC2034
readonly cuda_aware_ucx=("${ucx[@]}" --mca opal_cuda_support 1)

has_cuda_aware_ucx() { ! simulated && [[ -e $UCX_LIBDIR/ucx/libuct_cuda.so ]] && has_pml_ucx; }

# pml_job FILTER RUN_MPI_OPTION...: each has a seed of its own.
pml_job() {
  job "$1" --mca pml_rondo_enable 1 --env "RONDO_TEST_SEED=$seed" "${@:2}"
  seed=$((seed + 1))
}

# exchange_job PATHS_TAKEN PATHS_NOT_TAKEN RUN_MPI_OPTION...
exchange_job() {
  pml_job 'Exchanges.*' --env "RONDO_TEST_PATHS=$1" --env "RONDO_TEST_NO_PATHS=$2" "${@:3}"
}
