#!/usr/bin/env bash
# A long run of mixed calls. RONDO_TEST_ROUNDS and RONDO_TEST_SECONDS say how long.
# shellcheck source=tests/mpi/jobs.sh
source "$(dirname "$0")/jobs.sh"

job 'Soak.*' -n 3 --gpus 2 --timeout 86400
