#!/usr/bin/env bash
# Every tool has a manual page with examples and with exactly its options, mandoc finds no fault in
# any page, and docs/install.md has all of configure's own options. tests/unit checks parameters.
# shellcheck source=tests/install/common.sh
source "$(dirname "$0")/common.sh"

long_options() { grep -oE -- '--[a-z][a-z-]*' | sort -u; }

for tool in "$RONDO_BUILD_DIR"/src/tools/rondo-*; do
  page=$top/man/${tool##*/}.1
  [[ -f $page ]] || fail "there is no $page"
  diff <("$tool" --help | grep -oE '^ +(-., )?--[a-z-]+' | long_options) \
    <(sed 's/\\-/-/g' "$page" | sed -n '/^.SH OPTIONS/,/^.SH /{/^.TP/{n;p}}' | long_options) ||
    fail "the options of $tool (<) differ from those of $page (>)"
done

for page in "$top"/man/*.[1-9]; do
  grep -qi '^.SH EXAMPLES' "$page" || fail "$page has no examples"
done

while read -r name; do
  grep -qE -- "\`(--with-|--enable-)?${name}[=\`]" "$top/docs/install.md" ||
    fail "docs/install.md does not mention $name"
done < <(sed -nE 's/.*AC_ARG_(WITH|ENABLE|VAR)\(\[([^]]*)\].*/\2/p' "$top"/m4/rondo_*.m4)

command -v mandoc >/dev/null || skip "there is no mandoc"
# Whether the pages that these refer to are installed is a matter of the machine.
faults=$(mandoc -T lint "$top"/man/*.[1-9] 2>&1 | grep -vE 'manual not found|outdated mandoc.db') || true
[[ -z $faults ]] || fail "$faults"
