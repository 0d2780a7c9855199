#!/usr/bin/env bash
# librondo's calls on a stream and its 16-bit floats: as kernels, and wherever they cannot be.
# shellcheck source=tests/mpi/jobs.sh
source "$(dirname "$0")/../mpi/jobs.sh"

readonly kernels=(--env SIMCUDA_MPS=1 --env RONDO_TEST_STREAM_KERNELS=1)
readonly recognizing=(--mca coll_rondo_recognize_operators 1)

job 'Streams.*:Floats16.OnTheHost' -n 2 --gpus 1 --without-rondo
expect_lines 4 "can be captured in a graph: Rondo's component is not loaded"
job 'Streams.*:Floats16.*:OwnOperators.Are[RS]*' -n 3 --gpus 1 --mca coll_rondo_test_nodes 2 \
  --mca coll_rondo_network_min_size 0 "${recognizing[@]}"
expect_lines 6 'can be captured in a graph: its ranks are not on one node'

if simulated || ! has_mps; then
  job 'Streams.Take*:Streams.RefuseTo*:Floats16*:OwnOperators.AreRec*' -n 3 --gpus 1
  expect_lines 6 'can be captured in a graph: its ranks share a GPU without MPS'
fi
if ! has_mps; then
  echo "The other jobs are left out: they need MPS"
  exit 0
fi

job 'Streams.*:LongStreams.*:KernelsOnStreams.*:Floats16*:OwnOperators.*' -n 3 --gpus 1 \
  "${kernels[@]}" "${recognizing[@]}" --mca coll_rondo_scratch_size 2m \
  --mca coll_rondo_hang_timeout 120 --mca coll_rondo_hang_abort 1
job 'Streams.Every*:LongStreams.Large*:Floats16.OnKernels' -n 4 --gpus 4 "${kernels[@]}" \
  --env SIMCUDA_NVLINK=0+1,2+3 --mca coll_rondo_algorithm ring
job 'Floats16*' -n 3 --gpus 3 "${kernels[@]}" --mca coll_rondo_reproducible 1

readonly report='^rondo: rank 0 has waited [12] s in allreduce on the stream of .*: rank 1 has not arrived'
job 'LateOnAStream.*' -n 3 --gpus 1 "${kernels[@]}" --mca coll_rondo_hang_timeout 1
expect_lines 1 "$report; still waiting$"
expect_lines 1 'has waited'
doomed_job 'LateOnAStream.*' -n 2 --gpus 1 "${kernels[@]}" --mca coll_rondo_hang_timeout 1 \
  --mca coll_rondo_hang_abort 1 --env RONDO_TEST_LATENESS=60
expect_lines 1 "$report; ending the job$"
