#!/usr/bin/env bash
# Processes that finalise late, fork or are killed.
# shellcheck source=tests/mpi/jobs.sh
source "$(dirname "$0")/jobs.sh"

# ending HOW
ending() {
  "$run_mpi" -n 3 --gpus 2 --timeout 40 --mca coll_rondo_report 1 --mca mpi_warn_on_fork 0 \
    "$RONDO_BUILD_DIR/tests/mpi/endings" "$1" 2>"$errors"
  local status=$?
  cat "$errors"
  return "$status"
}

for how in exit-handler fork; do
  ending "$how" || fail "the status was $? for $how"
  expect_lines 1 '^rondo: +kernel +2 calls'
done

# Rondo's memory has no name, and so goes with the last process.
ending kill
status=$?
((status != 0 && status != 124)) || fail "with a killed rank the status was $status"
expect_lines 3 '^process '
while read -r _ process; do
  if grep -qs . "/proc/$process/maps"; then fail "process $process is still there"; fi
done < <(grep '^process ' "$errors")
