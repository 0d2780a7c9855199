#!/usr/bin/env bash
# The file of coll_rondo_report_file: its sums, its name, and that it never holds up or fails a job.
# shellcheck source=tests/install/common.sh
source "$(dirname "$0")/common.sh"

command -v python3 >/dev/null || skip "there is no python3 to read JSON"
program=$RONDO_BUILD_DIR/tests/install/reported_job
file=$work/report.json
unset SLURM_JOB_ID SLURM_STEP_ID PBS_JOBID LSB_JOBID FLUX_JOB_ID JOB_ID

# job NAME RUN_MPI_OPTION...: leaves what it said in $work/errors.
job() {
  rm -f "$work/report.json"
  "$top/tests/run-mpi" --timeout 40 --gpus 1 "${@:2}" "$program" "$1" 2>&1 | tee "$work/errors"
}
on_rank() { echo "$top/tests/mpi/on-rank $1 OMPI_MCA_$2"; }
said() { expect "lines that match '$2'" "$(grep -acE -- "$2" "$work/errors")" "$1"; }

# holds EXPRESSION...: each is true of the report, whose fields are Python variables.
holds() {
  python3 - "$file" "$@" <<'END' || fail "see above"
import json, sys
text = open(sys.argv[1], encoding="utf-8").read()
for claim in sys.argv[2:]:
    if not eval(f"({claim})", json.loads(text)):
        sys.exit(f"{text}\nnot so: {claim}")
END
}

to_file=(--mca coll_rondo_report_file "$file")

# With six ranks, one passes on the sums of another.
job calls -n 6 "${to_file[@]}" --mca coll_rondo_report 1
holds 'version == 1 and job["ranks"] == totals["ranks"] == 6 and why_no_kernels is None' \
  'counters["calls_kernel"] == totals["calls"] == 18 and counters["calls_scratch"] == 6' \
  '{"calls_enqueued", "messages_kernel", "messages_passed", "fallback_ipc"} < set(counters)' \
  '[(c["datatype"], c["operator"], c["up_to_bytes"], c["scratch_reason"], c["totals"]["bytes"])
    for c in calls] == [("float", "sum", 4096, "small_allocation", 6 * 4000),
                        ("double", "max", 8192, None, 12 * 4800)]' \
  '0 < calls[0]["totals"]["set_up_seconds"] < totals["seconds_in_calls"] < totals["wall_seconds"]' \
  'abs(sum(time for name, time in totals.items() if name.endswith("_seconds"))
       - totals["wall_seconds"] - totals["seconds_in_calls"]) < 1e-6' \
  'share_of_wall_time == totals["seconds_in_calls"] / totals["wall_seconds"]'
said 1 '^rondo: +type float, operator sum, scratch for small_allocation: 1 calls in .* of set-up$'
said 1 '^rondo: +type double, operator max: 2 calls in '
said 1 '^rondo: scratch for small_allocation: .*under 2 MiB'
said 1 '^rondo: these calls were under way for .* ms, [0-9.]+% of the [0-9.]+ s since MPI started'
said 0 'nothing ran'

# Rank 1 takes no part, so rank 5 reports straight to rank 0, from another node if there can be one.
ranks=(-n 6)
if "$top/tests/run-mpi" --can-simulate-nodes; then ranks=(--nodes '3,3' --round-robin); fi
for setting in coll=^rondo coll_rondo_report_file=; do
  job idle "${ranks[@]}" "${to_file[@]}" --wrap "$(on_rank 1 $setting)"
  holds 'totals["ranks"] == 5 and calls == [] and why_no_kernels.startswith("no collective was")'
  said 0 '^rondo'
done
job idle -n 2 --wrap "$(on_rank 1 "coll_rondo_report_file=$file")"
[[ ! -e $file ]] || fail "rank 1 wrote the file"

# A name with quotes, a line feed and a byte that is not UTF-8, and an id that looks like a path.
odd=$'a "b" \\ ;c&\n\xff\xc3\xa9'
ln -s "$program" "$work/$odd"
program=$work/$odd job host -n 2 --mca coll_rondo_report 1 --env SLURM_JOB_ID=../7%u \
  --env SLURM_STEP_ID=3 --mca coll_rondo_report_file "$work/$odd-%j-%u-%%j-%x%"
file="$work/$odd-.._7%u.3-$(id -un)-%j-%x%" holds \
  'job["program"].endswith("/a \"b\" \\ ;c&\n\ufffd\xe9") and job["id"] == "../7%u.3"' \
  'counters["calls_host"] == 2 and "pml_rondo_enable=1" in why_no_kernels'
said 1 '^rondo: nothing ran on kernels on rank 0: every collective had host buffers, although'

job late -n 3 "${to_file[@]}" --mca coll_rondo_hang_timeout 1
holds 'job["ranks"] == 3 and totals["ranks"] < 3'
job idle -n 2 "${to_file[@]}" --mca async_mpi_finalize 1
holds 'job["ranks"] == 2 and totals["ranks"] == 1'
status=0
job abort -n 2 "${to_file[@]}" || status=$?
expect "the status after MPI_Abort" "$status" 9

if ((OMPI_MAJOR >= 5)); then
  job session -n 2 "${to_file[@]}"
  holds 'job["ranks"] is None and totals["ranks"] == totals["calls"] == 1'
fi

mkfifo "$work/pipe"
for path in "$work/none/report.json" "$work/pipe" /dev/full; do
  job idle -n 2 --mca coll_rondo_report_file "$path"
  said 1 .
  said 1 "^rondo: coll_rondo_report_file was not written: $path: "
done

# The kernel sends a signal to a process that writes beyond its limit.
job idle -n 1 "${to_file[@]}" --wrap 'prlimit --fsize=100'
said 1 "^rondo: coll_rondo_report_file was not written: $file: File too large"
