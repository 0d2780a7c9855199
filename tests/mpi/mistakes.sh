#!/usr/bin/env bash
# Wrong programs: an error that names the ranks and values, never a hang.
# shellcheck source=tests/mpi/jobs.sh
source "$(dirname "$0")/jobs.sh"

readonly nodes=(--mca coll_rondo_test_nodes 2 --mca coll_rondo_network_min_size 0)
readonly named='^rondo: allreduce failed: rank 0 called allreduce of 8 bytes with Sum on Float, but rank 2 called allreduce of 12 bytes'

job 'Mismatch.*:ShortBuffer.*' -n 3 --gpus 2
job 'Mismatch.*:ShortBuffer.*' -n 3 "${nodes[@]}"
job 'Checked.*' -n 4 --mca coll_rondo_check 1
job 'Checked.*' -n 4 --mca coll_rondo_check 1 --mca coll_rondo_test_nodes 2

job 'Named.*' -n 4
expect_lines 8 "$named"
job 'Named.*' -n 4 "${nodes[@]}"
expect_lines 8 "$named"

doomed_job 'Stranded.*' -n 2
expect_lines 1 '^rondo: allreduce failed: a device buffer ends after 2097152 of 4194304 bytes'
expect_lines 1 '^rondo: ending the job'
