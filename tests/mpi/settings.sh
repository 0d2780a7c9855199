#!/usr/bin/env bash
# The parameters that a user sees at work: listing, switching off, reporting and checking.
# shellcheck source=tests/mpi/jobs.sh
source "$(dirname "$0")/jobs.sh"

listing=$("$run_mpi" -n 1 "${OMPI_INFO:?}" --param coll rondo --level 9 --parsable)
grep -q 'coll:rondo:version' <<<"$("$run_mpi" -n 1 "$OMPI_INFO" --parsable)" ||
  fail "ompi_info does not list the component"
for name in enable priority verbose algorithm chunk_size scratch_size zero_copy mapping_limit \
  check strict report test_gpus; do
  grep -q "param:coll_rondo_$name:help:." <<<"$listing" || fail "ompi_info does not list $name"
done
grep -q 'coll_rondo_priority:value:95$' <<<"$listing" || fail "the priority is not 95"

job 'Disabled.*' -n 2 --mca coll_rondo_enable 0 --mca coll_rondo_report 1
expect_lines 0 .

launch 'Disabled.*' -n 1 --mca coll_rondo_algorithm butterfly
expect_lines 1 'coll_rondo_algorithm.*auto.*fused.*one_shot.*two_shot.*ring.*tree'

job 'Report.*' -n 2 --gpus 1 --mca coll_rondo_report 1
expect_lines 1 '^rondo: +kernel +3\b'
expect_lines 1 '^rondo: +mixed +1\b'
expect_lines 1 '^rondo: +datatype +1\b'
expect_lines 0 '^rondo: +(dormant|operator|ipc)\b'

job 'Strict.*:Mismatch.*' -n 3 --mca coll_rondo_strict 1

if simulated; then
  job 'Report.*' -n 2 --mca coll_rondo_verbose 1
  grep -q '^rondo:' "$errors" || fail "coll_rondo_verbose=1 prints nothing"
  job 'Mismatch.*:Dormancy.*:Residency.*' -n 4 --gpus 2 --mca coll_rondo_check 1
fi
