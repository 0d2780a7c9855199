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

# 128 collectives, 2 beside a kernel, 2 on moving buffers, and 2 sizes of halo in 3 forms.
if "$run_mpi" --can-simulate-nodes; then
  ends_with 0 '^PASS: 138 cases .* on kernels \(3 ranks, [0-9]+ GPUs, 2 nodes' "$run_mpi" --nodes 2,1
fi
# Only inside a node must a halo run on kernels. This launcher spares the other jobs a second run.
cat >"$work/halo-only" <<'END'
#!/bin/sh
case $* in *--check* | *--halo*) exec "$@" ;; esac
printf 'collective,path\nbcast,kernel\n'
END
chmod +x "$work/halo-only"
ends_with 0 '^PASS: 9 cases .* on kernels \(2 ranks, [0-9]+ GPUs, 1 nodes' "$work/halo-only" "$run_mpi" -n 2
ends_with 1 '^FAIL: rondo-info --check ended with status 1' "$run_mpi" -n 1 --without-rondo
ends_with 1 '^FAIL: some rank has no GPU' "$run_mpi" -n 1 --gpus 0

# Launchers that stand in for a job whose calls are staged, and for one that hangs.
ends_with 1 '^FAIL: blocking bcast of 64 bytes took the path "staged"' \
  sh -c 'printf "collective,form,bytes,path\nbcast,blocking,64,staged\n"'
# shellcheck disable=SC2016 # For the inner shell.
for flag in --beside-kernel --move-buffers --halo; do
  ends_with 1 '^FAIL: blocking halo of 64 bytes took the path "staged"' sh -c '
    case $* in *"$0"*) path=staged ;; *) path=kernel ;; esac
    printf "ok messages \ncollective,form,bytes,nodes,path\nhalo,blocking,64,1,$path\n"' "$flag"
done
ends_with 1 '^FAIL: rondo-bench printed no results' true
ends_with 1 '^FAIL: .* did not end within 1 seconds' --timeout 1 sh -c 'exec sleep 30'

refuses "unknown option -n" "$selftest" -n 4
refuses "'' is not a number of seconds" "$selftest" --timeout
refuses "there is no launcher 'no such'" "$selftest" 'no such'
