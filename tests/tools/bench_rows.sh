#!/usr/bin/env bash
# Without Rondo, rondo-bench agrees with Open MPI on every collective, and counts bytes properly.
# shellcheck source=tests/tools/common.sh
source "$(dirname "$0")/common.sh"

run_bench -n 3 --without-rondo -- --buffers host --collectives all --forms all --sizes 8,60000
expect "rows" "$(column wrong | wc -w)" $(((22 + 21 + 21) * 2))
expect "wrong elements" "$(distinct wrong)" 0
expect "path" "$(distinct path)" ""

run_bench -n 4 --without-rondo -- --buffers staged --collectives all --forms blocking,persistent \
  --in-place --root 2 --type int16 --op max --sizes 40000
expect "wrong elements, staged and in place" "$(distinct wrong)" 0
[[ $(column floor_us copy_gbs copy_pct) =~ ^[0-9.]+:[0-9.]+:[0-9.]+\  ]] || fail "no limits measured"

# The last size is more than the check reads back from the GPU at once.
run_bench -n 2 --without-rondo -- --buffers staged --type uint8 --collectives allgather \
  --min-bytes 1 --max-bytes 4M --step-factor 2048
expect "sweep" "$(column size bytes count wrong)" "1:2:1:0 2048:2048:1024:0 4194304:4194304:2097152:0"

run_bench -n 4 --without-rondo -- --buffers host --sizes 1600 --collectives \
  allreduce,reduce,reduce_scatter,exscan,reduce_local,bcast,allgather,gather,neighbor_allgather
expect "least bytes" "$(column least_bytes)" "12800 8000 8000 9600 4800 6400 8000 3200 9600"

run_bench -n 3 --without-rondo -- --buffers staged --transpose=12 --forms nonblocking --overlap 2
expect "transpose" "$(column collective bytes wrong)" "alltoall:4608:0 transpose:4608:0"
[[ $(column overlap_pct contiguous_pct) =~ ^[0-9.]+:\ [0-9.]+:[0-9.]+$ ]] || fail "no percentages"

# One operator for each way of choosing operands, and one type of each family.
run_bench -n 3 --without-rondo -- --buffers host --collectives scan --sizes 4K \
  --type int8,uint64,double_complex,short_int --op sum,prod,lxor,bxor,minloc
expect "types and operators" "$(column type op wrong)" "int8:sum:0 int8:prod:0 int8:lxor:0 \
int8:bxor:0 uint64:sum:0 uint64:prod:0 uint64:lxor:0 uint64:bxor:0 \
double_complex:sum:0 double_complex:prod:0 short_int:minloc:0"

run_bench -n 2 --without-rondo -- --buffers host --sizes 4K --type all --op maxloc
expect "all pairs" "$(column type wrong)" "float_int:0 double_int:0 2int:0 short_int:0 long_int:0"
