#!/usr/bin/env bash
# A long run of mixed calls. RONDO_TEST_ROUNDS and RONDO_TEST_SECONDS say how long.
# shellcheck source=tests/mpi/jobs.sh
source "$(dirname "$0")/jobs.sh"

sample_rounds 4000 10000
# What AddressSanitizer holds back after it is freed would look like growth.
job 'Soak.*' -n 3 --gpus 2 --env SIMCUDA_MPS=1 \
  --timeout 86400 --env "ASAN_OPTIONS=${ASAN_OPTIONS-}:quarantine_size_mb=4"
