#!/usr/bin/env bash
# Every collective with all ranks on one GPU, and default settings.
# shellcheck source=tests/mpi/jobs.sh
source "$(dirname "$0")/jobs.sh"

job 'Collectives.*:Neighborhood.*:Operators.*:DerivedTypes.*:Transpose.*:Allocators.*' -n 4 --gpus 1
job 'Residency.*:Dormancy.*:Progress.*:StreamOrder.*:Mappings.*:Communicators.*:Persistent.*' -n 3 --gpus 1
job 'Replay.*' -n 2 --gpus 1
job 'NoReplay.*' -n 2 --gpus 1 --mca coll_rondo_graphs 0
