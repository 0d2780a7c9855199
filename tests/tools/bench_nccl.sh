#!/usr/bin/env bash
# rondo-bench --nccl makes the right calls to a double of NCCL, and checks their results.
# shellcheck source=tests/tools/common.sh
source "$(dirname "$0")/common.sh"

export LD_LIBRARY_PATH=$RONDO_BUILD_DIR/tests/tools/.libs${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
job=(-n 3 --without-rondo)
in_place=allreduce,reduce,reduce_scatter_block,bcast,allgather
expect "collectives" "$("$bench" --nccl --list | paste -sd ,)" "$in_place,alltoall"

run_bench "${job[@]}" -- --nccl -c "$in_place,alltoall" --sizes 8,60000 --root 1 --rotate 2
expect "rows" "$(column wrong | wc -w)" 12
expect "results" "$(distinct library) $(distinct nccl_version) $(distinct wrong)" "nccl 2.32.1 0"

run_bench "${job[@]}" -- --nccl -c "$in_place" --sizes 60000 --root 2 --in-place --offsets 0,1
expect "in place" "$(column in_place wrong)" "1:0 1:0 1:0 0:0 1:0"

run_bench "${job[@]}" -- --nccl --sizes 4K --op sum,prod,min,max \
  --type int8,uint8,int32,uint32,int64,uint64,float,double
expect "types and operators" "$(column wrong | wc -w):$(distinct wrong)" 32:0

run_bench "${job[@]}" --env NCCL_DOUBLE_VERSION=22705 -- --nccl -c alltoall -s 60000 --type half
expect "sends and receives" "$(column nccl_version type wrong)" 2.27.5:half:0

run_bench "${job[@]}" -- --nccl --forms queued --type bfloat16 --op max --sizes 4K -n 1 -w 0
expect "queued" "$(column form calls type wrong)" queued:20:bfloat16:0

paired=(--paired-nccl -c 'allreduce,reduce_scatter_block' --sizes 64)
run_bench -n 3 --gpus 1 -- "${paired[@]}" --in-place
expect "in turns with MPI" "$(column library path wrong)" "mpi:kernel:0 mpi:kernel:0"
expect "NCCL's times" "$(column alone_us | wc -w)" 2
if run_bench -n 3 --gpus 1 --env NCCL_DOUBLE_FAULT=wrong -- "${paired[@]}"; then
  fail "NCCL's wrong result passed beside MPI's right one"
fi

if run_bench "${job[@]}" --env NCCL_DOUBLE_FAULT=wrong -- --nccl --sizes 64; then
  fail "a wrong result passed"
fi
expect "wrong elements" "$(column wrong)" 3
if run_bench -n 1 --without-rondo --env NCCL_DOUBLE_FAULT=error -- --nccl -s 64 2>"$work/errors"; then
  fail "a failed call passed"
fi
grep -qF "ncclAllReduce: invalid argument" "$work/errors" || fail "no reason: $(<"$work/errors")"

refuses "NCCL has no scan, only allreduce," "$bench" --nccl -c bcast,scan
refuses "NCCL has no int16, only int8," "$bench" --nccl --type int16
refuses "NCCL has no band, only sum," "$bench" --nccl --type int32 --op band
refuses "NCCL has no alltoall in place" "$bench" --nccl -c alltoall --in-place
refuses "--nccl has only the blocking form" "$bench" --nccl --forms all
refuses "--paired-nccl has only the blocking form" "$bench" --paired-nccl --forms queued
refuses "--nccl needs --buffers device" "$bench" --nccl --buffers staged
