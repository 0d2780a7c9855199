# shellcheck shell=bash disable=SC2034
# Shared by the tests of the examples.
set -euo pipefail
# shellcheck source=/dev/null
source "$RONDO_BUILD_DIR/tests/environment.sh"

run_mpi=${abs_top_srcdir:?}/tests/run-mpi
sources=$abs_top_srcdir/examples
programs=$RONDO_BUILD_DIR/examples
# By its path, since Open MPI 4.1 puts its own folder first on the ranks' PATH.
python=$(command -v "${PYTHON:-python3}" || echo python3)

skip() {
  echo "SKIP: $*"
  exit 77
}

need_gpu() {
  [[ $("$run_mpi" --driver) == gpu ]] || skip "it has kernels of its own, which need a real GPU"
}

need_python_modules() {
  local module
  for module; do
    "$python" -c 'import importlib.util, sys; sys.exit(not importlib.util.find_spec(sys.argv[1]))' \
      "$module" || skip "$python has no $module"
  done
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
