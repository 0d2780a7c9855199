#!/usr/bin/env bash
# Calls beside the program's own kernels, graph captures and IPC mappings.
# shellcheck source=tests/mpi/jobs.sh
source "$(dirname "$0")/jobs.sh"

for gpus in 1 2; do
  job 'FirstCallBesideAKernel.*:BesideAKernel.*:DuringACapture.*:FirstCallDuringACapture.*' \
    -n 3 --gpus "$gpus" --mca coll_rondo_mixed_on_kernels 0
  job 'OtherIpc.*' -n 3 --gpus "$gpus"
  # Open MPI's own CUDA support may wait for the GPU as it shuts down.
  job 'WaitBlockingStreams.*:FinalizeBesideAKernel.*' -n 2 --gpus "$gpus" "${no_cuda[@]}" \
    --mca coll_rondo_wait_blocking_streams 1 --mca coll_rondo_mixed_on_kernels 0
  job 'MapSmall.*' -n 2 --gpus "$gpus" --mca coll_rondo_map_small 1
  expect_lines 0 '^rondo:'
  job 'OverTheMappingLimit.*' -n 2 --gpus "$gpus" --mca coll_rondo_mapping_limit 1m
done

job 'ClosingWaitsForAnIdleGpu.AfterAFree' -n 2 --gpus 2 --mca coll_rondo_mapping_timeout 1000
job 'ClosingWaitsForAnIdleGpu.AfterATimeout' -n 2 --gpus 1 --mca coll_rondo_mapping_timeout 1
job 'CaptureTime.KernelsAreLoaded*' -n 2 --gpus 1 --mca coll_rondo_capture_time 1
job 'CaptureTime.OfZero*' -n 2 --gpus 2 --mca coll_rondo_capture_time 0
