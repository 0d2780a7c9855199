#!/usr/bin/env bash
# The program's threads, and Rondo's own two.
# shellcheck source=tests/mpi/jobs.sh
source "$(dirname "$0")/jobs.sh"

job 'Threads.*:Progress.Dozens*:Progress.ALarge*:Contexts.TheCallingThread*' -n 3 --gpus 1 \
  --env RONDO_TEST_THREADS=1
job 'Threads.*:Communicators.LargeCalls*' -n 3 --gpus 2 --env RONDO_TEST_THREADS=1 \
  --mca coll_rondo_reproducible 1 --mca coll_rondo_mapping_timer 1
job 'Threads.*:Progress.Dozens*' -n 3 --gpus 2 --env RONDO_TEST_THREADS=1
job 'MappingTimer.*' -n 2 --gpus 1 --mca coll_rondo_mapping_timeout 1000 \
  --mca coll_rondo_mapping_timer 1
