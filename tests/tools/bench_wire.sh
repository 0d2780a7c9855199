#!/usr/bin/env bash
# The wire limit moves the bytes that each collective must, and compare.py shows it.
# shellcheck source=tests/tools/common.sh
source "$(dirname "$0")/common.sh"

run_bench -n 2 --without-rondo -- --buffers host --sizes 1K
expect "one node" "$(column nodes wire_bytes wire_us wire_pct)" "1:::"

"$top/tests/run-mpi" --can-simulate-nodes || exit 77
has_pml_ucx || { echo "SKIP: this Open MPI has no pml/ucx" && exit 77; }

# Ranks 0 and 3, 1 and 4, and 2, 5 and 6. A block is 400,000 bytes, so streams are cut up.
run_bench --nodes 2,2,3 --round-robin --without-rondo --mca pml ucx -- --buffers host --root 4 \
  --time 0.001 --sizes 2800000 --collectives \
  allreduce,reduce,bcast,allgather,reduce_scatter_block,gather,scatter,alltoall,scan
expect "nodes" "$(distinct nodes)" 3
expect "bytes" "$(column wire_bytes)" \
  "11199999 5600000 5600000 5600000 5600000 2000000 2000000 12800000 "
column time_us wire_us wire_pct | tr ' ' '\n' | head -n 8 |
  awk -F: '!($2 > 0 && (100 * $2 / $1 - $3) ^ 2 < 0.01) { exit 1 }' || fail "a wrong percentage"

export TMPDIR=$work
"$top/contrib/compare.py" --bench "$bench" --output "$csv" --buffers host --ranks 3 --time 0.001 \
  --mpirun "'$top/contrib/simulate-nodes' --tcp-only 2,1 '${MPIRUN:?}' --allow-run-as-root" \
  --component-dir "$RONDO_BUILD_DIR/src/coll/.libs" --contenders rondo,stock --sizes 1K |
  tee "$work/summary"
expect "compared" "$(column contender status nodes wire_bytes)" "rondo:ok:2:2048 stock:ok:2:2048"
grep -q '3 ranks on 2 nodes' "$work/summary" || fail "the summary does not count the nodes"
wanted=$(column time_us wire_us | awk -F '[: ]' '
  { limit = $2 < $4 ? $2 : $4; printf "%.1f %.1f", limit, 100 * limit / $1 }')
expect "the summary's limit" "$(awk '$1 == "1K" { print $6, $7 }' "$work/summary")" "$wanted"
