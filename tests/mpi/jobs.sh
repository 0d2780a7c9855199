# shellcheck shell=bash
# Sourced by the test scripts. Each runs its jobs to the end, and fails if any of them did.
set -uo pipefail

# shellcheck source=/dev/null
source "${RONDO_BUILD_DIR:?name the build tree}/tests/environment.sh"
run_mpi=${abs_top_srcdir:?}/tests/run-mpi
RONDO_TEST_DRIVER=$("$run_mpi" --driver) || exit
export RONDO_TEST_DRIVER

failures=0
errors=$(mktemp)
trap 'status=$?; rm -f "$errors"; exit $((failures > 0 ? 1 : status))' EXIT

fail() {
  echo "FAILED: $*"
  failures=$((failures + 1))
}

# Open MPI's own CUDA support would initialise the driver.
# shellcheck disable=SC2034 # For the scripts.
readonly no_cuda=(--mca opal_cuda_support 0 --mca accelerator null --mca rcache '^gpusm,rgpusm')
# shellcheck disable=SC2034
readonly ucx=(--mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any)
# shellcheck disable=SC2034
readonly cuda_aware_ucx=("${ucx[@]}" --cuda-aware)

has_cuda_aware_ucx() {
  has_pml_ucx && [[ -e $UCX_LIBDIR/ucx/libuct_cuda.so ]] &&
    "$OMPI_INFO" --all --parsable | grep 'built_with_cuda_support:value:true' >/dev/null
}

simulated() { [[ $RONDO_TEST_DRIVER == sim ]]; }
# Whether a job that sets SIMCUDA_MPS=1 runs under MPS.
has_mps() { simulated || [[ -n ${CUDA_MPS_PIPE_DIRECTORY-} ]]; }

# On the simulated driver, the longest tests take a sample, which RONDO_TEST_SEED chooses.
# RONDO_TEST_THOROUGH=1 has them try all that they can.
sampling() { simulated && [[ ${RONDO_TEST_THOROUGH:-0} == 0 ]]; }

# sample_rounds SAMPLE THOROUGH: for the simulated driver, unless the user has given a number.
sample_rounds() {
  if sampling; then : "${RONDO_TEST_ROUNDS:=$1}"; elif simulated; then : "${RONDO_TEST_ROUNDS:=$2}"; fi
  export RONDO_TEST_ROUNDS
}

# in_sample NUMBER COUNT: whether to run that one of so many alternatives, counting from 0.
in_sample() { ! sampling || (($1 == ${RONDO_TEST_SEED:-1} % $2)); }

# launch FILTER RUN_MPI_OPTION...
# Leaves what the job wrote to standard error in the file $errors.
launch() {
  local status=0
  # Open MPI's AVX operators saturate small integers, where the rest of it wraps.
  local command=("$run_mpi" --timeout 600 --mca op ^avx "${@:2}"
    "$RONDO_BUILD_DIR/tests/mpi/mpi_test" "--gtest_filter=$1")
  echo "== ${command[*]@Q}"
  "${command[@]}" 2>"$errors" || status=$?
  cat "$errors"
  return "$status"
}

# job FILTER RUN_MPI_OPTION...
job() { launch "$@" || fail "job $*"; }

# doomed_job FILTER RUN_MPI_OPTION...: one that must fail, and not by its time limit.
doomed_job() {
  launch "$@" --timeout 40
  local status=$?
  ((status != 0 && status != 124)) || fail "the status was $status for $*"
}

# expect_lines COUNT REGEX: of the last job's standard error.
expect_lines() {
  local found
  found=$(grep -cE -- "$2" "$errors")
  ((found == $1)) || fail "$found lines match '$2', not $1"
}
