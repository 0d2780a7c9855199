#!/usr/bin/env bash
# This build still has every parameter, counter, flag, configure option and CSV column that an
# earlier release had.
# shellcheck source=tests/install/common.sh
source "$(dirname "$0")/common.sh"

# What it has is listed in the form of those releases' files.
list_variables() {
  "$top/tests/run-mpi" -n 1 --env "LD_PRELOAD=${RONDO_SANITIZER_LIBRARY-} ${LD_PRELOAD-}" \
    "${OMPI_INFO:?}" --parsable --param coll rondo --level 9 | awk -F : '
    $4 == "param" && $6 == "value" {
      print "parameter " $5 ($7 == "true" ? " 1" : $7 == "false" ? " 0" : $7 == "" ? "" : " " $7)
    }
    $4 == "pvar" && $6 == "class" && $7 == "counter" { print "counter " $5 }'
}

list_flags() {
  local tool
  for tool in "$RONDO_BUILD_DIR"/src/tools/rondo-*; do
    "$tool" --help |
      sed -nE "s|^ +((-., )?--[a-z-]+(\[=[A-Z]+\]\| [A-Z/]+)?)( .*)?\$|flag ${tool##*/} \1|p" |
      sed -E 's|[A-Z/]+(\]?)$|VALUE\1|'
  done
}

list_configure_options() {
  "$top/configure" --help | sed -nE 's/^  (--(with|enable)-[a-z-]+|[A-Z_]+).*/configure \1/p'
}

list_columns() {
  run_bench -n 1 -- --sizes 8 >/dev/null
  head -n 1 "$csv" | tr , '\n' | awk '{ print "column", NR, $0 }'
}

{ list_variables && list_flags && list_configure_options && list_columns; } | sort >"$work/present"
for release in "$top"/tests/install/released-*.txt; do
  grep -v '^#' "$release" | sort >"$work/released"
  gone=$(comm -23 "$work/released" "$work/present")
  [[ -z $gone ]] || fail "these of ${release##*/} have gone or changed:"$'\n'"$gone"
  echo "${release##*/}: all $(wc -l <"$work/released") are there"
done
