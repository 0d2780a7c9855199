#!/usr/bin/env bash
# contrib/compare.py reports a wrong result, a crash and a hang as such, and goes on after each.
# shellcheck source=tests/tools/common.sh
source "$(dirname "$0")/common.sh"

if ! python3 -c 'import sys; sys.exit(sys.version_info < (3, 9))'; then
  echo "SKIP: there is no Python 3.9 or later"
  exit 77
fi

export TMPDIR=$work PYTHONDONTWRITEBYTECODE=1
csv="$work/a name, with \"quotes\".csv"
mpirun="'${MPIRUN:?}' --allow-run-as-root --oversubscribe --bind-to none"
compare() {
  "$top/contrib/compare.py" --bench "$bench" --output "$csv" --buffers host --ranks 2 --time 0.001 \
    --mca pml ob1 --mca mpi_yield_when_idle 1 "$@" | tee "$work/summary"
}

compare --mpirun "$mpirun -x 'LD_PRELOAD=$faulty_mpi'" --contenders stock --silence 5 \
  --collectives allreduce,scan,exscan,gather --sizes 8,1K,2K
expect "statuses" "$(column collective status)" "$(printf '%s ' allreduce:{wrong,wrong,wrong} \
  scan:{ok,crashed,skipped} exscan:{timeout,skipped,skipped} gather:{ok,ok})gather:ok"
expect "points with a best rival" "$(grep -cE '[0-9] stock ' "$work/summary")" 4

if compare --mpirun "$mpirun" --contenders rondo --sizes 8 --mca coll ^rondo; then
  fail "Open MPI alone passed for Rondo"
fi
expect "status without the component" "$(column status)" absent

compare --mpirun "$mpirun" --contenders rondo,stock --sizes 8 --forms blocking,nonblocking \
  --component-dir "$RONDO_BUILD_DIR/src/coll/.libs"
expect "contenders" "$(column contender form status)" \
  "rondo:blocking:ok stock:blocking:ok rondo:nonblocking:ok stock:nonblocking:ok"
expect "ratios" "$(grep -cE ' stock +[0-9]+\.[0-9]+ ' "$work/summary")" 2
