#!/usr/bin/env bash
# Allreduce by each algorithm. The tests go through every smaller number of ranks themselves.
# shellcheck source=tests/mpi/jobs.sh
source "$(dirname "$0")/jobs.sh"

readonly tests='Allreduce.*:Numerics.*'

job "$tests" -n 8 --gpus 1 --mca coll_rondo_algorithm fused
number=0
for algorithm in one_shot tree two_shot ring; do
  forced=(--mca coll_rondo_algorithm "$algorithm" --mca coll_rondo_chunk_size 8192)
  job "$tests" -n 5 --gpus 3 "${forced[@]}"
  if simulated && in_sample $((number++)) 4; then job "$tests" -n 8 --gpus 8 "${forced[@]}"; fi
  if ! simulated && has_mps; then
    job "$tests" -n 5 --gpus 3 "${forced[@]}" --mca coll_rondo_device_sync 0
  fi
done

# One that does not apply is declined.
if simulated; then
  job 'Allreduce.OnEveryNumberOfRanks' -n 7 --gpus 2 --mca coll_rondo_algorithm fused
fi
