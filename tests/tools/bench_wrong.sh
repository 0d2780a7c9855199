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
