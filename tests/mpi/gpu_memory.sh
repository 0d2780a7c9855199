#!/usr/bin/env bash
# Freed memory comes back, and scratch has a bound.
# shellcheck source=tests/mpi/jobs.sh
source "$(dirname "$0")/jobs.sh"

readonly patient=(--mca coll_rondo_mapping_timeout 1000)

for gpus in 1 3; do
  job 'MappingLimit.*' -n 3 --gpus "$gpus" "${patient[@]}" --mca coll_rondo_mapping_limit $((32 << 20))
done
job 'FreedMemory.*' -n 3 --gpus 2 "${patient[@]}"
job 'IdleMappings.*' -n 2 --gpus 1 --mca coll_rondo_mapping_timeout 1
job 'Scratch.*' -n 2 --gpus 1 --mca coll_rondo_scratch_size $((16 << 20))
