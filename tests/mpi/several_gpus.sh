#!/usr/bin/env bash
# Every collective on GPUs that ranks share unevenly, and with a GPU for each rank.
# shellcheck source=tests/mpi/jobs.sh
source "$(dirname "$0")/jobs.sh"

# Between GPUs, a call needs the attention of a rank on each.
readonly needs_one_gpu='Progress.ALargeCallCompletesOnOneRankWhileTheOthersCompute'

job 'Collectives.*:Neighborhood.*:DerivedTypes.*:Transpose.*:Allocators.*:Replay.Rep*' -n 3 --gpus 2
job "Progress.*:StreamOrder.*:Mappings.*:Operators.EveryPairInAllreduce-$needs_one_gpu" -n 3 --gpus 3
if simulated; then
  tests='Collectives.*:Neighborhood.*'
  if in_sample 0 2; then tests+=':Allreduce.*'; fi
  if in_sample 1 2; then tests+=':Residency.*:DerivedTypes.InEveryCollective'; fi
  job "$tests" -n 7 --gpus 4
  job 'Communicators.*:Operators.*' -n 3 --gpus 2
fi
