#!/usr/bin/env bash
# Sizes and offsets past 2 and 4 GiB. On a real GPU this needs 26 GiB, and then over half of it.
# shellcheck source=tests/mpi/jobs.sh
source "$(dirname "$0")/jobs.sh"

if ! simulated; then
  mebibytes=$(nvidia-smi --query-gpu=memory.total --format=csv,noheader,nounits | sort -n | head -1)
  ((mebibytes >= 36 << 10)) || exit 77
fi

job 'Huge.*:MostOfTheGpu.*' -n 2 --gpus 1
job 'Huge.*' -n 2 --gpus 2
