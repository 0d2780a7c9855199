# shellcheck shell=bash disable=SC2034
# Shared by the tests of the examples.
# shellcheck source=tests/python/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../python/common.sh"

sources=${abs_top_srcdir:?}/examples
programs=$RONDO_BUILD_DIR/examples

need_gpu() {
  [[ $("$run_mpi" --driver) == gpu ]] || skip "it has kernels of its own, which need a real GPU"
}

# runs_on_kernels RUN_MPI_ARGUMENT...: the program succeeds, and Rondo staged none of its calls.
runs_on_kernels() {
  local output status=0
  output=$("$run_mpi" --mca coll_rondo_strict 1 --mca coll_rondo_report 1 "$@" 2>&1) || status=$?
  echo "$output"
  if ((status != 0)); then
    echo "FAIL: it exited with $status"
    exit 1
  elif ! grep -qE '^rondo: +kernel +[1-9][0-9]* calls' <<<"$output"; then
    echo "FAIL: the report shows no call on kernels"
    exit 1
  fi
}
