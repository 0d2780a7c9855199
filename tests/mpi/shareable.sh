#!/usr/bin/env bash
# Exportable virtual memory, exportable pools and managed memory.
# shellcheck source=tests/mpi/jobs.sh
source "$(dirname "$0")/jobs.sh"

job 'Exportable.*:Managed.*' -n 3 --gpus 1 --mca coll_rondo_test_caches 1
job 'Exportable.*:Managed.*' -n 3 --gpus 3
