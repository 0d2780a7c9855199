#!/usr/bin/env bash
# rondo-bench queues every collective on a stream, and replays it in a graph.
# shellcheck source=tests/tools/common.sh
source "$(dirname "$0")/common.sh"

if [[ $("$top/tests/run-mpi" --driver) == gpu && ! -e ${CUDA_MPS_PIPE_DIRECTORY:-/tmp/nvidia-mps}/control ]]; then
  echo "SKIP: ranks that share a GPU need MPS for this"
  exit 77
fi
job=(-n 2 --gpus 1 --env SIMCUDA_MPS=1 -- --iterations 1 --warmup 0 --sizes 1000)

run_bench "${job[@]}" --collectives all --forms queued,graph
expect "rows" "$(column wrong | wc -w) $(distinct calls):$(distinct wrong)" "42 20:0"
expect "path" "$(distinct path)" kernel+enqueued

run_bench "${job[@]}" --collectives allreduce,alltoall --forms queued,graph --in-place --type bfloat16
expect "in place" "$(distinct in_place):$(distinct path):$(distinct wrong)" 1:kernel+enqueued:0

refuses "this job's calls cannot be captured" "$top/tests/run-mpi" -n 2 --without-rondo "$bench" \
  --forms graph --sizes 8 --copy-size 64K
