#!/usr/bin/env bash
# Kernels that meet on the GPU. On a real one they need MPS.
# shellcheck source=tests/mpi/jobs.sh
source "$(dirname "$0")/jobs.sh"

readonly mps=(--env SIMCUDA_MPS=1)
readonly unmapped=("${mps[@]}" --mca coll_rondo_zero_copy 0)
readonly vectors=(--mca op '^none')

job 'OpenMpisWrongReductions.*' -n 3 --gpus 1 "${vectors[@]}" --mca coll_rondo_device_sync 0
job 'OpenMpisWrongReductions.*' -n 3 --gpus 1 "${vectors[@]}" --mca coll_rondo_test_nodes 2

if ! has_mps; then
  echo "The other jobs are left out: they need MPS"
  exit 0
fi

job 'DeviceSync.*:Residency.*:OpenMpisWrongReductions.*' -n 3 --gpus 1 "${mps[@]}" "${vectors[@]}"
job 'Collectives.*:Neighborhood.*:Operators.*:DerivedTypes.*:Transpose.*:Numerics.*' -n 4 --gpus 1 \
  "${unmapped[@]}"
job 'RandomCalls.*' -n 5 --gpus 2 "${mps[@]}" --mca coll_rondo_scratch_size 65536
job 'Reproducible.*' -n 4 --gpus 2 "${unmapped[@]}" --mca coll_rondo_reproducible 1
job 'BesideAKernel.*:DuringACapture.*:Progress.Dozens*:Progress.Persistent*:Progress.Between*' -n 3 \
  --gpus 1 "${mps[@]}"
job 'Allreduce.*' -n 2 --gpus 1 "${unmapped[@]}" --env CUDA_LAUNCH_BLOCKING=1
job 'Allocators.*' -n 3 --gpus 3 "${mps[@]}" --mca coll_rondo_device_sync 0

sample_rounds 3 20
job 'Histories.*' -n 3 --gpus 2 "${mps[@]}" --mca coll_rondo_test_caches 1
job 'Histories.One*' -n 3 --gpus 3 "${mps[@]}" --mca coll_rondo_algorithm ring
