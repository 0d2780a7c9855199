#!/usr/bin/env bash
# contrib/compare.py runs NCCL only where it can, and fits it to ranks that share a GPU.
# shellcheck source=tests/tools/common.sh
source "$(dirname "$0")/common.sh"

if ! python3 -c 'import sys; sys.exit(sys.version_info < (3, 9))'; then
  echo "SKIP: there is no Python 3.9 or later"
  exit 77
fi

# Always on the simulated driver, which a CUDA-aware Open MPI or UCX must not take for a real one.
doubles=$RONDO_BUILD_DIR/tests/tools/.libs:$RONDO_BUILD_DIR/tests/simcuda/.libs
export LD_LIBRARY_PATH=$doubles${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
export TMPDIR=$work PYTHONDONTWRITEBYTECODE=1 CUDA_MPS_PIPE_DIRECTORY=$work
export UCX_MODULES=^cuda,cuda_gdrcopy
unset CUDA_VISIBLE_DEVICES
# Measuring the copy rate at its default size would take most of this test's time.
printf '#!/bin/sh\nexec "%s" --copy-size 64K "$@"\n' "$bench" >"$work/bench"
chmod +x "$work/bench"
bench=$work/bench
compare() {
  "$top/contrib/compare.py" --bench "$bench" --output "$csv" --ranks 2 --time 0.001 --sizes 4K \
    --mpirun "'${MPIRUN:?}' --allow-run-as-root --oversubscribe --bind-to none" \
    --component-dir "$RONDO_BUILD_DIR/src/coll/.libs" --mca pml ob1 --mca mpi_yield_when_idle 1 \
    --mca opal_cuda_support 0 --mca accelerator null --mca rcache ^gpusm,rgpusm --silence 60 "$@"
}

refuses "2 ranks share GPUs without MPS" compare --contenders nccl
refuses "NCCL has no int16" compare --contenders nccl --type int16

SIMCUDA_GPUS=2 compare --contenders nccl --allocator exact,pool --pool-size 4M
expect "a GPU each" "$(column allocator nccl_version status)" "exact:2.32.1:ok pool:2.32.1:ok"
expect "settings for a GPU each" "$(grep -c NCCL_ "$csv.log")" 0

# A running MPS daemon is recognised by this file.
touch "$work/control"
compare --contenders rondo,nccl --collectives allreduce,scan --test-gpus 2 | tee "$work/summary"
expect "a shared GPU" "$(column contender collective test_gpus status)" \
  "rondo:allreduce:2:ok rondo:scan:2:ok nccl:allreduce:2:ok"
expect "points where NCCL is the best rival" "$(grep -cE '[0-9] nccl ' "$work/summary")" 1
expect "jobs that pretend" "$(grep -c 'coll_rondo_test_gpus 2' "$csv.log")" 1
grep -qF -- "-x NCCL_MULTI_RANK_GPU_ENABLE=1 -x NCCL_MAX_CTAS=48 -x NCCL_MAX_NCHANNELS=48" \
  "$csv.log" || fail "NCCL was not told to share the GPU"

SIMCUDA_MPS=1 compare --contenders rondo,staged,nccl --forms queued
expect "on a stream" "$(column contender form path status)" \
  "rondo:queued:kernel+enqueued:ok nccl:queued::ok"
