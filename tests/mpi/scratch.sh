#!/usr/bin/env bash
# So little scratch that calls take many rounds, with and without zero copy.
# shellcheck source=tests/mpi/jobs.sh
source "$(dirname "$0")/jobs.sh"

readonly small=(--mca coll_rondo_scratch_size 65536)
readonly tests='Allreduce.Of*:Collectives.OfLargeBlocks:DerivedTypes.OfManyPieces:Progress.Dozens*'
readonly opposite='Communicators.LargeCallsStartInOppositeOrders'

job "$tests:$opposite:NoZeroCopy.*" -n 3 --gpus 1 "${small[@]}" --mca coll_rondo_zero_copy 0
job "$tests:$opposite:Allocators.EachOnAllRanks" -n 3 --gpus 2 "${small[@]}" \
  --mca coll_rondo_mapping_limit $((8 << 20))
if simulated; then
  number=0
  for algorithm in two_shot ring tree; do
    in_sample $((number++)) 3 || continue
    job "$tests:NoZeroCopy.*" -n 4 --gpus 3 "${small[@]}" --mca coll_rondo_zero_copy 0 \
      --mca coll_rondo_algorithm "$algorithm"
  done
fi
