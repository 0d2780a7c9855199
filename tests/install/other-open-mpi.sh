#!/usr/bin/env bash
# A component that was built for another Open MPI says so, and the program runs without it.
set -euo pipefail
# shellcheck source=tests/environment.sh.in
source "$RONDO_BUILD_DIR/tests/environment.sh"

if [[ -z ${RONDO_OTHER_BUILD_DIR-} ]]; then
  echo "skipped: set RONDO_OTHER_BUILD_DIR to a build for another version of Open MPI"
  exit 77
fi

status=0
output=$(RONDO_COMPONENT_DIR=$RONDO_OTHER_BUILD_DIR/src/coll/.libs "$abs_top_srcdir/tests/run-mpi" \
  -n 2 "$abs_top_builddir/tests/install/host_allreduce" 2>&1) || status=$?
echo "$output"

if ((status != 0)); then
  echo "the program failed with status $status" >&2
  exit 1
fi
if [[ $output != *"was built for Open MPI"* ]]; then
  echo "the component did not say that it was built for another Open MPI" >&2
  exit 1
fi
