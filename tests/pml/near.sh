#!/usr/bin/env bash
# Messages inside a node. RONDO_TEST_SEED and RONDO_TEST_ROUNDS make it a longer or another search.
# shellcheck source=tests/pml/jobs.sh
source "$(dirname "$0")/jobs.sh"

pml_job 'NearPaths.*' -n 2 --gpus 2 --mca pml_rondo_eager_limit 0 --mca pml_rondo_cuda_aware 0 \
  --mca coll_rondo_progress_thread 0 --mca coll_rondo_scratch_size 2097152
pml_job 'SharedGpuPaths.*' -n 2 --gpus 1 --mca pml_rondo_eager_limit 0
pml_job 'MessageRules.*:MessagesBeside.*' -n 3 --gpus 2
pml_job 'BusyMessages.*:OtherPmlUsers.*' -n 2
pml_job 'MessageThreads.*' -n 2 --env RONDO_TEST_THREADS=1
exchange_job kernel,scratch,staged '' -n 3 --gpus 2
exchange_job kernel,scratch,staged '' -n 2 --env RONDO_TEST_THREADS=1 \
  --mca coll_rondo_scratch_size 65536 --mca coll_rondo_map_small 1
if has_pml_ucx; then
  pml_job 'MessageRules.*' -n 2 "${ucx[@]}"
  exchange_job kernel,scratch '' -n 2 "${ucx[@]}"
fi
if has_cuda_aware_ucx; then
  pml_job 'PassedPaths.*' -n 2 "${cuda_aware_ucx[@]}" --mca pml_rondo_eager_limit 0
  pml_job 'MessageRules.*' -n 2 "${cuda_aware_ucx[@]}"
  pml_job 'MessageRules.*' -n 2 --cuda-aware
  exchange_job kernel,scratch '' -n 3 "${cuda_aware_ucx[@]}"
fi
