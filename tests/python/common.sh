# shellcheck shell=bash disable=SC2034
# Shared by the tests that run Python.
set -euo pipefail
# shellcheck source=/dev/null
source "$RONDO_BUILD_DIR/tests/environment.sh"

run_mpi=${abs_top_srcdir:?}/tests/run-mpi
librondo_dir=$RONDO_BUILD_DIR/src/lib/.libs
export PYTHONDONTWRITEBYTECODE=1

skip() {
  echo "SKIP: $*"
  exit 77
}

# find_python MODULE...: sets $python to an interpreter that has them all, or skips the test. That
# is a path, since Open MPI 4.1 puts its own folder first on the ranks' PATH.
find_python() {
  local candidates=(python3 /usr/bin/python3) each
  if [[ -n ${PYTHON:-} ]]; then candidates=("$PYTHON"); fi
  for each in "${candidates[@]}"; do
    python=$(command -v "$each") || continue
    if "$python" -c 'import importlib.util as u, sys; sys.exit(not all(map(u.find_spec, sys.argv[1:])))' "$@"; then
      return
    fi
  done
  skip "no Python has all of: $*"
}

# mpi4py may have been built for another Open MPI, and must use the one under test.
with_this_mpi=(--env "LD_PRELOAD=$(ldd "$librondo_dir/librondo.so" | awk '$1 ~ /^libmpi\.so/ { print $3 }')")

use_module_from_build() {
  export PYTHONPATH=$abs_top_srcdir/python${PYTHONPATH:+:$PYTHONPATH}
  export LD_LIBRARY_PATH=$librondo_dir${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
}

# check_module RUN_MPI_OPTION... -- KIND [FORM]...: see check_module.py.
check_module() {
  local launch=()
  while [[ $1 != -- ]]; do
    launch+=("$1")
    shift
  done
  "$run_mpi" -n 3 --gpus 1 --timeout 60 "${with_this_mpi[@]}" "${launch[@]}" \
    "$python" -m mpi4py "$abs_top_srcdir/tests/python/check_module.py" "${@:2}"
}
