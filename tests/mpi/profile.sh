#!/usr/bin/env bash
# The report's table of calls, and the ranges that a profiler gets.
# shellcheck source=tests/mpi/jobs.sh
source "$(dirname "$0")/jobs.sh"

job 'Profiled.*' -n 2 --gpus 1 --mca coll_rondo_report 1
times='( +[0-9]+\.[0-9]{3}){4}'
expect_lines 1 "^rondo: +allreduce +4 KiB +2 +8000$times  fused\$"
expect_lines 1 "^rondo: +allreduce +16 KiB +1 +16000$times  staged: datatype\$"
expect_lines 1 "^rondo: +iallgather +16 KiB +1 +16000$times  fused\$"
expect_lines 1 "^rondo: +bcast_init +4 KiB +1 +4000$times  fused\$"
expect_lines 1 "^rondo: +reduce_local +4 KiB +1 +4000$times  fused\$"
# Rank 1 slept for two seconds before one of them.
awk '$2 == "allreduce" && $NF == "fused" { told = $8 > 1000 && $10 < $8 } END { exit !told }' \
  "$errors" || fail "the wait for rank 1 is not under 'late ranks'"

job 'Profiled.*' -n 2 --gpus 1 \
  --env "NVTX_INJECTION64_PATH=$RONDO_BUILD_DIR/tests/mpi/.libs/nvtx_log.so"
expect_lines 0 '^rondo:'
expect_lines 2 '^nvtx: start allreduce, 4000$'
expect_lines 1 '^nvtx: start iallgather, 16000$'
expect_lines 2 '^nvtx: start bcast_init, 4000$'
expect_lines 5 '^nvtx: start transfer,'
expect_lines 1 '^nvtx: start plan, 16000$'
expect_lines 1 '^nvtx: start stage through host,'
for stage in 'wait for ranks' 'wait for stream'; do
  grep -q "^nvtx: start $stage," "$errors" || fail "there is no range '$stage'"
done
diff <(sed -n 's/^nvtx: start \(.*\),.*/\1/p' "$errors" | sort) \
  <(sed -n 's/^nvtx: end //p' "$errors" | sort) || fail "not every range ends once"
