# shellcheck shell=bash
# Work that goes on beside the rest, and ends with ./bootstrap.

# in_background COMMAND...: in a process group of its own, so that all of it can be stopped.
in_background() {
  set -m
  "$@" </dev/null &
  set +m
}

stop_background() {
  local job
  for job in $(jobs -p); do kill -- "-$job" 2>/dev/null || true; done
}
trap stop_background EXIT
