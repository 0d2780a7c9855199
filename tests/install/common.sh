# shellcheck shell=bash disable=SC2034
# Shared by the tests of an installed Rondo.
# shellcheck source=tests/tools/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../tools/common.sh"

site=$work/site

skip() {
  echo "SKIP: $*"
  exit 77
}

# use_modules COMMAND: defines module as Lmod's or Environment Modules' own start-up file does.
use_modules() {
  module_command=$1
  export MODULEPATH=$site/share/modulefiles LMOD_IGNORE_CACHE=1
  unset LOADEDMODULES _LMFILES_ "${!_ModuleTable@}" "${!OMPI_MCA_@}"
}

module() {
  local code
  code=$("$module_command" bash "$@")
  eval "$code"
}

# launch RUN_MPI_ARGUMENT...: only mpirun's environment can lead the ranks to Rondo.
launch() { "$top/tests/run-mpi" --without-rondo -n 2 "$@"; }

# An MPI program on device buffers, which knows nothing of Rondo.
program=$RONDO_BUILD_DIR/examples/allreduce

# Leaves what the job printed in $output.
expect_kernels() {
  output=$(launch --mca coll_rondo_report 1 "$program" 2>&1) || fail "the program failed: $output"
  echo "$output"
  grep -qE '^rondo: +kernel +1 calls' <<<"$output" || fail "Allreduce did not run on kernels"
}
