# shellcheck shell=bash disable=SC2034
# Shared by the tests of the tools.
set -euo pipefail
# shellcheck source=/dev/null
source "$RONDO_BUILD_DIR/tests/environment.sh"

top=${abs_top_srcdir:?}
bench=$RONDO_BUILD_DIR/src/tools/rondo-bench
faulty_mpi=$RONDO_BUILD_DIR/tests/tools/.libs/faulty_mpi.so
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
csv=$work/rows.csv

fail() {
  echo "FAIL: $*" >&2
  exit 1
}

# expect WHAT FOUND WANTED
expect() { [[ $2 == "$3" ]] || fail "$1: found '$2', wanted '$3'"; }

# refuses MESSAGE COMMAND...
refuses() {
  local status=0
  "${@:2}" 2>"$work/errors" || status=$?
  expect "status of ${*:2}" "$status" 2
  expect "times that ${*:2} said '$1'" "$(grep -cF -- "$1" "$work/errors")" 1
}

# run_bench RUN_MPI_OPTION... -- BENCH_OPTION...: a few calls for each row, into $csv.
run_bench() {
  local launch=()
  while [[ $1 != -- ]]; do
    launch+=("$1")
    shift
  done
  "$top/tests/run-mpi" "${launch[@]}" "$bench" --csv --warmup 1 --iterations 2 --copy-size 64K \
    "${@:2}" | tee "$csv"
}

# column NAME...: those fields of each row of $csv, joined by colons, and the rows by spaces.
column() {
  awk -F, -v names="$*" '
    NR == 1 { for (i = 1; i <= NF; i++) place[$i] = i; count = split(names, wanted, " "); next }
    { for (i = 1; i <= count; i++)
        printf "%s%s", (i > 1 ? ":" : NR > 2 ? " " : ""), $place[wanted[i]] }' "$csv"
}

# distinct NAME: the values of one field, each once.
distinct() { column "$1" | tr ' ' '\n' | sort -u | paste -sd ' '; }
