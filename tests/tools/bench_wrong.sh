#!/usr/bin/env bash
# rondo-bench counts exactly the elements that a faulty MPI gets wrong, and fails.
# shellcheck source=tests/tools/common.sh
source "$(dirname "$0")/common.sh"

for buffers in host staged; do
  if run_bench -n 3 --without-rondo --env "LD_PRELOAD=$faulty_mpi" -- --buffers "$buffers" \
    --collectives allreduce,bcast,reduce --sizes 40000; then
    fail "it succeeded with wrong results in $buffers buffers"
  fi
  expect "$buffers" "$(column collective wrong)" "allreduce:3 bcast:20000 reduce:0"
done

run_bench -n 3 --without-rondo --env "LD_PRELOAD=$faulty_mpi" -- --buffers host \
  --collectives alltoall --sizes 4K --offsets 1,2 || true
expect "ranks 0 and 2, which have the first offset" "$(column wrong)" 2

faulty=(-n 3 --without-rondo --env "LD_PRELOAD=$faulty_mpi" --)
run_bench "${faulty[@]}" --buffers host --halo 6 --forms blocking --sizes 400 || true
expect "a short message on each rank" "$(column wrong)" 3
run_bench "${faulty[@]}" --buffers host --face=8 --forms blocking --type float || true
expect "a stray write on each rank" "$(column collective wrong)" \
  "face_contiguous:0 face_x:3 face_y:3 face_z:3"

run_bench "${faulty[@]}" --buffers host --collectives scatter --sizes 4K --move-buffers -n 1 || true
expect "a stale address on each rank" "$(column wrong)" 3

if run_bench "${faulty[@]}" --buffers staged --collectives allgather --sizes 12,24 -n 1 -w 0 \
  --time 0.01 --beside-kernel=0.05 2>"$work/errors"; then
  fail "it succeeded though the calls waited for its kernel"
fi
expect "ranks that waited" "$(column waited wrong)" 3:0
grep -qF "allgather of 12 bytes waited for the program's kernel" "$work/errors" || fail "no reason"
