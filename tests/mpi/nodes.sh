#!/usr/bin/env bash
# Jobs on simulated nodes, with UCX over TCP between them.
# shellcheck source=tests/mpi/jobs.sh
source "$(dirname "$0")/jobs.sh"

"$run_mpi" --can-simulate-nodes || exit 77

readonly any_size=(--mca coll_rondo_network_min_size 0)

job 'Nodes.*' --nodes 2,2 --gpus 2
job 'Collectives.*:Neighborhood.*:Allocators.*:Residency.*:Dormancy.*' \
  --nodes 2,1 --round-robin --gpus 1 "${any_size[@]}"
job 'Communicators.*:Contexts.*:Progress.*-Progress.ALargeCallCompletesOnOneRank*' \
  --nodes 1,2 --gpus 1 "${any_size[@]}" --env RONDO_TEST_ROUNDS=50 --env SIMCUDA_MPS=1
job 'OneRankPerNode.*' --nodes 1,1
job 'Threads.*' --nodes 1,2 --gpus 2 "${any_size[@]}" --env RONDO_TEST_THREADS=1
if has_pml_ucx; then
  every_collective=Nodes.EveryCollectiveOfManyChunks
  if sampling; then every_collective=Collectives.OfLargeBlocks; fi
  job "Nodes.A*:$every_collective" --nodes 1,2 --gpus 1 "${ucx[@]}" "${any_size[@]}"
fi

# Each job draws 2 to 5 nodes, their ranks, the order of those, and 1 to 4 GPUs for each.
seed=${RONDO_TEST_SEED:-1}
RANDOM=$seed
for nodes in 2 3 4 5; do
  layout=$((1 + RANDOM % 4))
  for ((node = 1; node < nodes; ++node)); do layout+=,$((1 + RANDOM % (6 - nodes))); done
  options=(--gpus $((1 + RANDOM % 4)) --mca coll_rondo_chunk_size $((1024 << RANDOM % 8)))
  # With permuted ranks, coll/han misplaces the blocks of host calls, with or without Rondo.
  options+=(--mca coll ^han)
  if ((RANDOM % 2)); then options+=(--round-robin); fi
  in_sample $((nodes % 2)) 2 || continue
  job 'RandomCalls.*' --nodes "$layout" "${options[@]}" "${any_size[@]}" \
    --env "RONDO_TEST_SEED=$((seed + nodes))" --env "RONDO_TEST_ROUNDS=${RONDO_TEST_ROUNDS:-150}"
done

# Ranks of one node that cannot see each other's processes. MPS would not serve them.
if simulated; then
  job 'NoIpc.*' -n 3 --gpus 1 --wrap 'unshare --map-root-user --pid --fork' --mca btl self,tcp \
    --mca btl_tcp_if_include lo --env UCX_TLS=tcp,self
  expect_lines 1 "^rondo: .*could not map another's GPU memory.*in one PID"
fi

job 'BrokenLink.*' --nodes 1,1,1
doomed_job 'DeadPeer.*' --nodes 1,1,1

# UCX copies this GPU memory through the host, so it does not count as GPUDirect.
if [[ -e $UCX_LIBDIR/ucx/libuct_cuda.so ]]; then
  job 'Nodes.A*:Nodes.E*' --nodes 2,1 "${any_size[@]}" --mca coll_rondo_gpudirect 1 \
    --mca coll_rondo_verbose 1 --cuda-aware
  expect_lines 3 '^rondo: opened UCX, to send from GPU memory'
fi
