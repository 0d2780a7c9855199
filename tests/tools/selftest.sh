#!/usr/bin/env bash
# rondo-selftest passes only if every call was right and ran on kernels, and ends in time.
# shellcheck source=tests/tools/common.sh
source "$(dirname "$0")/common.sh"

selftest=$RONDO_BUILD_DIR/src/tools/rondo-selftest
run_mpi=$top/tests/run-mpi

# ends_with STATUS REGEX ARGUMENT...: the expression matches its last line.
ends_with() {
  local status=0
  "$selftest" "${@:3}" >"$work/output" || status=$?
  cat "$work/output"
  expect "the status" "$status" "$1"
  [[ $(tail -n 1 "$work/output") =~ $2 ]] || fail "the last line does not match '$2'"
}

if "$run_mpi" --can-simulate-nodes; then
  ends_with 0 '^PASS: 128 cases .* on kernels \(3 ranks, [0-9]+ GPUs, 2 nodes' "$run_mpi" --nodes 2,1
fi
ends_with 1 '^FAIL: rondo-info --check ended with status 1' "$run_mpi" -n 1 --without-rondo
ends_with 1 '^FAIL: some rank has no GPU' "$run_mpi" -n 1 --gpus 0

# Launchers that stand in for a job whose calls are staged, and for one that hangs.
ends_with 1 '^FAIL: blocking bcast of 64 bytes took the path "staged"' \
  sh -c 'printf "collective,form,bytes,path\nbcast,blocking,64,staged\n"'
ends_with 1 '^FAIL: rondo-bench printed no results' true
ends_with 1 '^FAIL: .* did not end within 1 seconds' --timeout 1 sh -c 'exec sleep 30'

refuses "unknown option -n" "$selftest" -n 4
refuses "'' is not a number of seconds" "$selftest" --timeout
refuses "there is no launcher 'no such'" "$selftest" 'no such'
