#!/usr/bin/env bash
# NCCL as a back end: the real one on a GPU, if LD_LIBRARY_PATH has it, and otherwise a double.
# shellcheck source=tests/mpi/jobs.sh
source "$(dirname "$0")/jobs.sh"

if ((WITH_NCCL == 0)) || ! has_mps; then
  echo "SKIP: it needs a build with --with-nccl and, on a real GPU, MPS"
  exit 77
fi

has_real_nccl() {
  local directory directories
  IFS=: read -ra directories <<<"${LD_LIBRARY_PATH-}"
  for directory in "${directories[@]}"; do
    if [[ -e $directory/libnccl.so.2 ]]; then return; fi
  done
  return 1
}

if ! simulated && has_real_nccl; then
  nccl=real
  export NCCL_SOCKET_IFNAME=lo NCCL_MULTI_RANK_GPU_ENABLE=1
else
  nccl=double
  export LD_LIBRARY_PATH=$RONDO_BUILD_DIR/tests/tools/.libs${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
fi
echo "NCCL: $nccl"

readonly enabled=(--mca coll_rondo_nccl 1 --env SIMCUDA_MPS=1 --timeout 120)
readonly forced=("${enabled[@]}" --mca coll_rondo_algorithm nccl
  --mca coll_rondo_network_algorithm nccl --mca coll_rondo_network_min_size 0)
readonly two_nodes=(--mca coll_rondo_test_nodes 2)
readonly notice='^rondo: going on without NCCL'

# Its sums are not in rank order, as those of Rondo's own kernel on one GPU are.
readonly suites='Nccl.*:Collectives.*:Operators.Every*:Numerics.*:StreamOrder.OnTheKernelPath'
readonly but='Numerics.SumsAre*:Collectives.Between*'

job 'FirstNccl.*' -n 3 --gpus 1 "${forced[@]}"
job "$suites:Residency.One*:DerivedTypes.InEvery*-$but" -n 3 --gpus 1 "${forced[@]}"
expect_lines 0 '^rondo: '

if "$run_mpi" --can-simulate-nodes; then
  job 'FirstNccl.*' --nodes 1,1,1 "${forced[@]}"
  job "$suites:Progress.ARankInside*-$but:Collectives.OnRanksIn*" --nodes 1,1,1 "${forced[@]}"
  expect_lines 0 '^rondo: '
  job 'NcclByDefault.*' --nodes 1,1 "${enabled[@]}" --mca coll_rondo_report 1
  expect_lines 1 '^rondo: +nccl +6 calls$'
fi

if [[ $nccl == real ]]; then
  # It refuses ranks that share a GPU unless it is told otherwise, which makes for a real failure.
  job 'NoNccl.*' -n 2 --gpus 1 "${forced[@]}" --env NCCL_MULTI_RANK_GPU_ENABLE=0
  expect_lines 1 "$notice"
  exit
fi

# An older NCCL has no Alltoall of its own.
job 'Nccl.Runs*:Threads.Each*' -n 3 --gpus 3 "${forced[@]}" "${two_nodes[@]}" \
  --env NCCL_DOUBLE_VERSION=22705 --env RONDO_TEST_THREADS=1
job 'NcclForOneGroup.*' -n 3 --gpus 3 "${forced[@]}" --mca coll_rondo_nccl_communicators 1
expect_lines 1 "$notice.*coll_rondo_nccl_communicators"

# not_used RUN_MPI_OPTION...: nor is it tried, which here would fail and give a notice.
not_used() {
  job 'NoNccl.*' --gpus 1 --env NCCL_DOUBLE_FAULT=no_id "$@"
  expect_lines 0 '^rondo: '
}
not_used -n 2 "${enabled[@]}"
not_used -n 3 "${enabled[@]}" "${two_nodes[@]}"
not_used -n 2 "${forced[@]}" --mca coll_rondo_reproducible 1
if simulated; then not_used -n 2 "${forced[@]}" "${two_nodes[@]}" --env SIMCUDA_MPS=0; fi

# with_fault RANK NAME=VALUE FILTER RUN_MPI_OPTION...
with_fault() {
  job "$3" -n 3 --gpus 3 "${forced[@]}" --wrap "$abs_top_srcdir/tests/mpi/on-rank $1 $2" "${@:4}"
}

# cannot_start RANK NAME=VALUE CAUSE RUN_MPI_OPTION...
cannot_start() {
  with_fault "$1" "$2" 'NoNccl.*' "${@:4}"
  expect_lines 1 '^rondo: '
  expect_lines 1 "$notice, because of rank $3"
}
cannot_start 2 NCCL_DOUBLE_VERSION=21705 '2 .*2\.17\.5'
cannot_start 0 NCCL_DOUBLE_FAULT=no_id '0 .*ncclGetUniqueId' "${two_nodes[@]}"
cannot_start 1 NCCL_DOUBLE_FAULT=no_init '1 .*ncclCommInitRankConfig' "${two_nodes[@]}"
cannot_start 2 NCCL_DOUBLE_FAULT=no_split '2 .*ncclCommSplit'
cannot_start 1 NCCL_DOUBLE_FAULT=wrong '1 .*wrong result'
cannot_start 1 NCCL_DOUBLE_FAULT=endless_init '[0-2] .*coll_rondo_nccl_timeout' \
  --mca coll_rondo_nccl_timeout 1

# The loader stops at the first file of that name.
broken=$(mktemp -d)
touch "$broken/libnccl.so.2"
driver=
if simulated; then driver=$RONDO_BUILD_DIR/tests/simcuda/.libs:; fi
cannot_start 1 "LD_LIBRARY_PATH=$broken:$driver$LD_LIBRARY_PATH" '1 ' "${two_nodes[@]}"
rm -r "$broken"

with_fault 1 NCCL_DOUBLE_FAULT=late_error 'FailingNccl.*'
expect_lines 1 '^rondo: allreduce failed: ncclAllReduce: invalid argument'
with_fault 1 NCCL_DOUBLE_FAULT=stall 'FailingNccl.*' "${two_nodes[@]}"
expect_lines 2 "^rondo: allreduce failed: NCCL's call failed on rank 1"
