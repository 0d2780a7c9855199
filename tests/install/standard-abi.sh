#!/usr/bin/env bash
# In a program for MPI's standard ABI the component says that it stands aside, and does.
set -euo pipefail
# shellcheck source=tests/environment.sh.in
source "$RONDO_BUILD_DIR/tests/environment.sh"

if ((OMPI_MAJOR < 6)); then
  echo "SKIP: the standard ABI comes with Open MPI 6"
  exit 77
fi

output=$("$abs_top_srcdir/tests/run-mpi" -n 2 --mca coll_rondo_report 1 \
  --env "LD_PRELOAD=$abs_top_builddir/tests/install/.libs/standard_abi.so" \
  "$abs_top_builddir/tests/install/host_allreduce" 2>&1)
echo "$output"
# The report would follow that line if the component had run.
[[ $(grep '^rondo:' <<<"$output") == "rondo: not used: this program is built for MPI's standard ABI."*"with mpicc." ]]
