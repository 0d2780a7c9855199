#!/usr/bin/env bash
# Late ranks are named once, and are no error.
# shellcheck source=tests/mpi/jobs.sh
source "$(dirname "$0")/jobs.sh"

readonly impatient=(--mca coll_rondo_hang_timeout 1)

for nodes in 0 2; do
  job 'Late.*' -n 4 "${impatient[@]}" --mca coll_rondo_test_nodes "$nodes"
  expect_lines 4 '^rondo:'
  for call in 'iallgather of 8 bytes on first' 'allreduce_init of .* on persistent' \
    'iallreduce of .* on staged' 'allreduce of 1048576 bytes with Sum on Float on steady'; do
    expect_lines 1 "^rondo: rank [03] has waited [0-9]+ s in $call: ranks 1-2 have not arrived.*; still waiting$"
  done
done

job 'Fresh.ALateRank*' -n 2 "${impatient[@]}" "${no_cuda[@]}"
expect_lines 0 .

# A job on host buffers, whose last rank runs without Rondo.
for call in allreduce ibarrier dup; do
  "$run_mpi" -n 3 --timeout 40 "${impatient[@]}" "${no_cuda[@]}" --mca coll_rondo_hang_abort 1 \
    --wrap "$abs_top_srcdir/tests/mpi/on-rank 2 OMPI_MCA_mca_base_component_path=SYSTEM_DEFAULT" \
    "$RONDO_BUILD_DIR/tests/mpi/first_call" "$call" 2>"$errors"
  cat "$errors"
  expect_lines 1 '^rondo: .* has waited .*; Rondo seems not to be loaded on rank 2, and must be on all;'
done

doomed_job 'Absent.*' -n 3 "${impatient[@]}" --mca coll_rondo_hang_abort 1
expect_lines 1 '^rondo: .* on a communicator of 3 ranks: rank 0 has not arrived; ending the job$'
