#!/usr/bin/env bash
# tests/run-mpi swaps in the doubles, passes settings and statuses on, and ends a job that hangs.
set -euo pipefail

# shellcheck source=/dev/null
source "$RONDO_BUILD_DIR/tests/environment.sh"
ring=$RONDO_BUILD_DIR/tests/simcuda/selftest/ring

run() { RONDO_TEST_DRIVER=sim "${abs_top_srcdir:?}/tests/run-mpi" --without-rondo "$@"; }

expect() {
  [[ $2 == "$3" ]] && return
  printf '%s: expected\n%s\nbut got\n%s\n' "$1" "$3" "$2" >&2
  exit 1
}

expect "a quiet job on the doubles" "$(run -n 3 --gpus 2 "$ring" 2>&1 | sort)" \
  $'0 read 1 with 2 GPUs\n1 read 2 with 2 GPUs\n2 read 0 with 2 GPUs'

expect "settings" \
  "$(run -n 1 --env 'A=b c' --mca btl self --wrap 'env W=w' printenv A OMPI_MCA_btl W RONDO_TEST_DRIVER)" \
  $'b c\nself\nw\nsim'

status=0
run -n 1 sh -c 'exit 77' >/dev/null 2>&1 || status=$?
expect "a rank's status" "$status" 77

status=0
processes=$(run -n 2 --timeout 2 "$ring" hang 2>/dev/null) || status=$?
expect "a hung job's status" "$status" 124
for process in $(grep -x '[0-9]*' <<<"$processes" || true); do
  # A process that has ended has no command line, whether or not it is reaped yet.
  expect "rank $process afterwards" "$(tr -d '\0' 2>/dev/null <"/proc/$process/cmdline" || true)" ''
done
