#!/usr/bin/env bash
# Calls beside the program's own kernels, graph captures and IPC mappings.
# shellcheck source=tests/mpi/jobs.sh
source "$(dirname "$0")/jobs.sh"

has_cuda_aware_ucx() {
  has_pml_ucx &&
    "$OMPI_INFO" --all --parsable | grep 'built_with_cuda_support:value:true' >/dev/null &&
    PATH=${UCX_LIBDIR:+$UCX_LIBDIR/../bin:}$PATH ucx_info -d | grep 'Transport: cuda_ipc' >/dev/null
}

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

if ! simulated && has_cuda_aware_ucx; then
  job 'UcxIpc.*' -n 2 --gpus 1 --mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any
else
  echo "UcxIpc.* is left out: it needs a real GPU and a CUDA-aware pml/ucx"
fi
