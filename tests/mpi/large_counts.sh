#!/usr/bin/env bash
# Counts and displacements that no int holds. On a real GPU this needs 9 GiB.
# shellcheck source=tests/mpi/jobs.sh
source "$(dirname "$0")/jobs.sh"

if ((OMPI_MAJOR < 6)); then
  echo "SKIP: the large-count functions come with Open MPI 6"
  exit 77
fi

job 'LargeCounts.*' -n 2 --gpus 1
job 'LargeCounts.*' -n 2 --gpus 2
