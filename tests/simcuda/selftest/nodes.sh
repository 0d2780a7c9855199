#!/usr/bin/env bash
# Simulated nodes are nodes to Open MPI and to UCX, and a job on them ends as any other does.
set -euo pipefail

# shellcheck source=/dev/null
source "$RONDO_BUILD_DIR/tests/environment.sh"
programs=$RONDO_BUILD_DIR/tests/simcuda/selftest
export RONDO_TEST_DRIVER=sim

run() { "${abs_top_srcdir:?}/tests/run-mpi" --without-rondo "$@"; }
status_of() { "$@" >/dev/null 2>&1 && echo 0 || echo $?; }
sorted() { sort | paste -sd ' '; }

expect() {
  [[ $2 == "$3" ]] && return
  printf '%s: expected\n%s\nbut got\n%s\n' "$1" "$3" "$2" >&2
  exit 1
}

expect "a contradiction" "$(status_of run -n 4 --nodes 2,1 true)" 2
expect "an empty node" "$(status_of run --nodes 2,0 true)" 2
expect "an order with no nodes" "$(status_of run -n 2 --round-robin true)" 2
if ! run --can-simulate-nodes; then
  expect "the status with no namespaces" "$(status_of run --nodes 1,1 true)" 77
  exit 77
fi

expect "a quiet job" "$(run --nodes 2,1,2 "$programs/whereabouts" 2>&1 | sorted)" \
  "0:node0:2 1:node0:2 2:node1:1 3:node2:2 4:node2:2"
pml=ob1
if has_pml_ucx; then pml=ucx; fi
expect "round robin, over $pml" \
  "$(run --nodes 1,3 --round-robin --mca pml "$pml" "$programs/whereabouts" 2>&1 | sorted)" \
  "0:node0:1 1:node1:3 2:node1:3 3:node1:3"
expect "another order" "$(run --nodes 2,1 --round-robin "$programs/whereabouts" | sorted)" \
  "0:node0:2 1:node1:1 2:node0:2"
expect "IPC between nodes" "$(status_of run --nodes 1,1 "$programs/ring")" 1

status=0
processes=$(run --nodes 1,1 --timeout 3 "$programs/ring" hang 2>/dev/null) || status=$?
expect "a hung job's status" "$status" 124
for process in $(grep -x '[0-9]*' <<<"$processes" || true); do
  expect "rank $process afterwards" "$(tr -d '\0' 2>/dev/null <"/proc/$process/cmdline" || true)" ''
done

# Under boot ids of their own, the two ranks of one node share memory, and all use TCP as well.
[[ $pml == ucx ]] || exit 77
simulate=$abs_top_srcdir/contrib/simulate-nodes
"$simulate" --check 2,1 "${MPIRUN:?}" || exit
log=$("$simulate" 2,1 "$MPIRUN" --allow-run-as-root -n 3 -x UCX_LOG_LEVEL=info \
  -x UCX_MODULES=^cuda "$programs/whereabouts")
hosts_using() { grep -E "tag\(($1)/" <<<"$log" | grep -oE 'node[0-9]:[0-9]+' | sort -u | cut -d: -f1; }
expect "ranks that use shared memory" "$(hosts_using 'sysv|posix' | sorted)" "node0 node0"
expect "ranks that use TCP" "$(hosts_using tcp | sorted)" "node0 node0 node1"
