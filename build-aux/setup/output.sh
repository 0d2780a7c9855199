# shellcheck shell=bash
# What ./bootstrap prints.

say() { printf '\n==> %s\n' "$*"; }

die() {
  printf 'bootstrap: %s\n' "$*" >&2
  exit 1
}

# quietly COMMAND...: shows the command's output only if it fails.
quietly() {
  local output
  if ! output=$("$@" 2>&1); then
    tail -n 40 <<<"$output" >&2
    die "this failed: $*"
  fi
}
