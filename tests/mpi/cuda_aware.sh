#!/usr/bin/env bash
# Collectives over an Open MPI and a UCX that use CUDA themselves.
# shellcheck source=tests/mpi/jobs.sh
source "$(dirname "$0")/jobs.sh"

if ! has_cuda_aware_ucx; then
  echo "SKIP: this Open MPI has no CUDA-aware pml/ucx"
  exit 77
fi

job 'UcxIpc.*' -n 2 --gpus 1 "${cuda_aware_ucx[@]}"
job 'UnusedBuffers.*:RandomCalls.*' -n 3 --gpus 1 "${cuda_aware_ucx[@]}"
expect_lines 0 '^simcuda:'
job 'UnusedBuffers.*:RandomCalls.*' -n 3 --gpus 1 --cuda-aware --mca coll_rondo_test_nodes 2
expect_lines 0 '^simcuda:'
job 'Streams.*' -n 2 --gpus 1 --cuda-aware --without-rondo
expect_lines 0 '^simcuda:'
