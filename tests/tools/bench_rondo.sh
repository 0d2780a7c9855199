#!/usr/bin/env bash
# With Rondo, rondo-bench shows the path of the timed calls, and its own bookkeeping is not in it.
# shellcheck source=tests/tools/common.sh
source "$(dirname "$0")/common.sh"

run_bench -n 3 --gpus 1 --mca coll_rondo_strict 1 -- --collectives all --forms all --sizes 60000
expect "wrong elements" "$(distinct wrong)" 0
expect "path" "$(distinct path)" kernel

run_bench -n 4 --gpus 1 -- --sizes 8,64K
expect "default settings" "$(column path algorithm wrong)" "kernel:fused:0 kernel:fused:0"
expect "the fused kernel's traffic, which is the least" "$(column plan_pct)" "$(column copy_pct)"

run_bench -n 4 --mca coll_rondo_strict 1 -- --transpose=16
expect "transpose" "$(column collective path wrong)" "alltoall:kernel:0 transpose:kernel:0"

run_bench -n 2 --gpus 1 -- --allocator async,virtual,exportable,managed --sizes 21M -n 1 -w 0
expect "allocators" "$(column allocator path wrong)" \
  "async:kernel:0 virtual:kernel:0 exportable:kernel:0 managed:kernel:0"

# Mapped buffers cost the least traffic, and those that pass through scratch cost more.
run_bench -n 2 --gpus 1 -- --allocator malloc,exact,pool --pool-size 16M --sizes 64K
expect "small buffers" "$(column allocator wrong)" "malloc:0 exact:0 pool:0"
mapped() { column plan_pct copy_pct | awk -F: -v RS=' ' '{ printf "%d", $1 == $2 + 0 }'; }
expect "which small buffers are mapped" "$(mapped)" 101
run_bench -n 2 --gpus 1 -- --allocator exact,pool --pool-size 16M --sizes 64K,2M --rotate 2
expect "wrong elements beside a large size" "$(distinct wrong)" 0
expect "which are mapped beside a large size" "$(mapped)" 0111
refuses "--pool-size: the buffers need 4195328 bytes" "$top/tests/run-mpi" -n 2 "$bench" \
  --allocator malloc,pool --pool-size 4M --sizes 2M --offsets 0,1

run_bench -n 3 --gpus 1 -- --sizes 64K --offsets 1,2 --type double_int --op minloc
expect "double_int" "$(column offsets count path wrong)" "1 2:4096:kernel:0"

run_bench -n 3 --gpus 1 -- --sizes 64K --offsets 1,2,3 --type half,bfloat16 --op sum,prod,min,max
expect "16-bit floats" "$(column wrong | wc -w) $(distinct count):$(distinct path):$(distinct wrong)" \
  "8 32768:kernel:0"

own=(--own-operator --type "half,bfloat16" --op "sum,prod,min,max" --sizes 4K)
run_bench -n 2 --gpus 1 -- "${own[@]}"
expect "the program's operators" "$(distinct own_operator):$(distinct path):$(distinct wrong)" 1:staged:0
run_bench -n 2 --gpus 1 --mca coll_rondo_recognize_operators 1 -- "${own[@]}"
expect "recognised operators" "$(distinct path):$(distinct wrong)" kernel:0

run_bench -n 2 --gpus 1 --mca coll_rondo_report 1 -- --sizes 4K --rotate 3 --after-kernel \
  --forms blocking,persistent 2>"$work/report"
expect "rotating" "$(column rotate after_kernel path wrong)" "3:1:kernel:0 3:1:kernel:0"
# For each form: one call on each set, one to warm up, two timed, and one to check each set.
grep -qE '^rondo: +kernel +18 calls' "$work/report" || fail "not 18 calls: $(<"$work/report")"

run_bench -n 2 --gpus 1 --mca coll_rondo_report 1 -- --buffers host --paired --gpu-in-use --sizes 8 \
  --collectives bcast,neighbor_allgather --forms blocking,persistent 2>"$work/report"
expect "paired" "$(distinct gpu_in_use):$(distinct wrong)" 1:0
[[ $(column alone_us) =~ ^([0-9]+\.[0-9]{3} ?){4}$ ]] || fail "not four times without Rondo"
grep -qE '^rondo: +kernel +1 calls' "$work/report" || fail "not 1 device call: $(<"$work/report")"

run_bench -n 2 --gpus 1 -- --paired --sizes 4K --collectives allreduce,alltoall
expect "paired with staging by hand" "$(column path wrong)" "kernel:0 kernel:0"
[[ $(column alone_us) =~ ^([0-9]+\.[0-9]{3} ?){2}$ ]] || fail "not two times by hand"

run_bench -n 3 --gpus 1 -- --host-ranks 2,0 --sizes 60000 --collectives allreduce,bcast,gather
expect "host ranks" "$(column host_ranks pcie_bytes wrong)" "0 2:240000:0 0 2:120000:0 0 2:100000:0"
column pcie_bytes time_us pcie_gbs pcie_pct |
  awk -F: -v RS=' ' '{ error = $1 / $2 / $3 / 10 - $4; if (error ^ 2 > (0.1 + $4 / 20) ^ 2) exit 1 }' ||
  fail "pcie_pct is not the share of the PCIe copy rate"
# Open MPI alone crashes on device buffers, so this shows where those of host ranks are.
run_bench -n 2 --without-rondo -- --host-ranks 0,1 --sizes 60000 --offsets 1
expect "only host ranks" "$(column path wrong)" :0
refuses "--host-ranks: there is no rank 2 among 2" "$top/tests/run-mpi" -n 2 "$bench" --host-ranks 2

run_bench -n 2 --gpus 1 -- --overlap-kernel --forms nonblocking,persistent --sizes 1M
expect "beside a kernel" "$(column form path wrong)" "nonblocking:kernel:0 persistent:kernel:0"
[[ $(column overlap_pct kernel_us) =~ ^([0-9.]+:[0-9.]+ ?){2}$ ]] || fail "no overlap with a kernel"

run_bench -n 2 --gpus 1 -- --beside-kernel --forms all --sizes 1M
expect "while a kernel is held" "$(column path waited wrong)" "kernel:0:0 kernel:0:0 kernel:0:0"

run_bench -n 2 --gpus 1 -- --move-buffers --beside-kernel --allocator malloc,async --sizes 64K
expect "moving buffers" "$(column calls path waited wrong)" "2:kernel:0:0 2:kernel:0:0"
