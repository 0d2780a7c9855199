#!/usr/bin/env bash
# The parameters that a user sees at work: listing, switching off, reporting and checking.
# shellcheck source=tests/mpi/jobs.sh
source "$(dirname "$0")/jobs.sh"

# It can load a component that was built with a sanitizer only if it has that one's library.
ompi_info() {
  "$run_mpi" -n 1 --env "LD_PRELOAD=${RONDO_SANITIZER_LIBRARY-} ${LD_PRELOAD-}" "${OMPI_INFO:?}" \
    --parsable "$@"
}

listing=$(ompi_info --param coll rondo --level 9)
grep -q 'coll:rondo:version' <<<"$(ompi_info)" ||
  fail "ompi_info does not list the component"
for name in enable priority verbose algorithm chunk_size scratch_size zero_copy mapping_limit \
  check strict report test_gpus; do
  grep -q "param:coll_rondo_$name:help:." <<<"$listing" || fail "ompi_info does not list $name"
done
grep -q 'coll_rondo_priority:value:95$' <<<"$listing" || fail "the priority is not 95"

job 'Disabled.*' -n 2 --mca coll_rondo_enable 0 --mca coll_rondo_report 1
expect_lines 0 .

# refused NAME VALUE VALID_VALUES
refused() {
  doomed_job 'Disabled.*' -n 1 --mca "coll_rondo_$1" "$2"
  expect_lines 1 "^rondo: coll_rondo_$1 is \"?$2\"?; valid values: $3\$"
}
refused algorithm butterfly 'auto, fused, one_shot, two_shot, ring, tree, nccl'
refused reproducible maybe '0, 1'
refused scratch_size 1.5g '65536 and up'
refused mapping_limit -1 '0 and up'

# Some of these would never meet, and so never find out from each other.
for setting in enable=0 check=1 algorithm=ring; do
  doomed_job 'Report.*' -n 3 --wrap "$abs_top_srcdir/tests/mpi/on-rank 2 OMPI_MCA_coll_rondo_$setting"
  expect_lines 1 "^rondo: rank 0 has coll_rondo_${setting%=*}=.*, but rank 2 has coll_rondo_$setting;"
done

# There, rank 0's settings have to be fetched from another node.
if "$run_mpi" --can-simulate-nodes; then
  doomed_job 'Report.*' --nodes 1,1 --wrap "$abs_top_srcdir/tests/mpi/on-rank 1 OMPI_MCA_coll_rondo_enable=0"
  expect_lines 1 '^rondo: rank 0 has coll_rondo_enable=1, but rank 1 has coll_rondo_enable=0;'
fi

# Open MPI selects components after its last fence. An exit before then can deadlock mpirun.
doomed_job 'Disabled.*' -n 1 --mca coll_rondo_algorithm butterfly --mca coll_base_verbose 10
expect_lines 1 'comm_select: new communicator: MPI_COMM_WORLD'

# Rank 0 posts no settings, and none waits for them.
job 'Disabled.*' -n 2 --mca coll_rondo_enable 0 \
  --wrap "$abs_top_srcdir/tests/mpi/on-rank 0 OMPI_MCA_mca_base_component_path=SYSTEM_DEFAULT" --timeout 40

readonly staging=(--mca coll_rondo_mixed_on_kernels 0)

job 'Report.*' -n 2 --gpus 1 --mca coll_rondo_report 1 "${staging[@]}"
expect_lines 1 '^rondo: +kernel +3\b'
expect_lines 1 '^rondo: +mixed +1\b'
expect_lines 1 '^rondo: +datatype +1\b'
expect_lines 0 '^rondo: +(dormant|operator|ipc)\b'

job 'Report.Three*' -n 3 --gpus 1 --mca coll_rondo_report_all 1 "${staging[@]}"
for rank in 0 1 2; do expect_lines 1 "^rondo: collectives of rank $rank, by path$"; done
expect_lines 3 '^rondo: +kernel +3\b'
expect_lines 3 '^rondo: +allreduce .* fused$'
# Rank 1's buffer was on the host.
expect_lines 2 '^rondo: +bcast .* staged: mixed$'

job 'Strict.*' -n 3 --mca coll_rondo_strict 1 "${staging[@]}"

if simulated; then
  job 'Report.*' -n 2 --mca coll_rondo_verbose 1
  grep -q '^rondo:' "$errors" || fail "coll_rondo_verbose=1 prints nothing"
  job 'Dormancy.*:Residency.*' -n 4 --gpus 2 --mca coll_rondo_check 1
fi
