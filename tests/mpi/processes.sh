#!/usr/bin/env bash
# What a process does around its calls: contexts, masks, or no CUDA at all.
# shellcheck source=tests/mpi/jobs.sh
source "$(dirname "$0")/jobs.sh"

job 'Fresh.HostCallsLeaveCudaAlone' -n 3 "${no_cuda[@]}"
expect_lines 0 .

gpus=1
if simulated; then gpus=3; fi
job 'Fresh.HostCalls*:Fresh.EachRankMasks*' -n 4 --gpus "$gpus" "${no_cuda[@]}"
job 'Fresh.OneRankHasNoGpu' -n 3 "${no_cuda[@]}"
job 'Fresh.RanksWithAndWithoutCuda*' -n 2 "${no_cuda[@]}"
job 'Contexts.*' -n 3 --gpus 1
if simulated; then job 'Contexts.*' -n 3 --gpus 3; fi
job 'Progress.*:StreamOrder.*' -n 3 --gpus 1 --env CUDA_LAUNCH_BLOCKING=1

# Rootless containers give each rank a user namespace of its own.
if unshare --map-current-user true 2>/dev/null; then
  job 'Rootless.*' -n 3 --gpus "$gpus" --wrap 'unshare --map-current-user'
  expect_lines 0 '^rondo:'
fi

if "$(dirname "$MPIRUN")/ompi_info" | grep 'FT MPI support: yes' >/dev/null; then
  job 'Revoked.*' -n 3 --gpus 1 --mca mpi_ft_enable 1
fi
