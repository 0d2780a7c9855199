#!/usr/bin/env bash
# The facts that the simulated driver rests on: checked against it, and against the real driver
# where the other tests would use that.
set -euo pipefail

# shellcheck source=/dev/null
source "${RONDO_BUILD_DIR:?name the build tree}/tests/environment.sh"
program=$RONDO_BUILD_DIR/tests/simcuda/conformance/driver_test
driver=$("${abs_top_srcdir:?}/tests/run-mpi" --driver)

# Both of these change what waits for what.
unset CUDA_LAUNCH_BLOCKING CUDA_MODULE_LOADING

echo "== the simulated driver"
env -u CUDA_VISIBLE_DEVICES \
  "LD_LIBRARY_PATH=$RONDO_BUILD_DIR/tests/simcuda/.libs${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" \
  "$program" "$@"

if [[ $driver == gpu ]]; then
  echo "== the real driver"
  "$program" "$@"
fi
