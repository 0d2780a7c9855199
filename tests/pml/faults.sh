#!/usr/bin/env bash
# Messages where the driver fails, and the component's parameters.
# shellcheck source=tests/pml/jobs.sh
source "$(dirname "$0")/jobs.sh"

job 'MessagesOff.*' -n 2
doomed_job 'MessagesOff.*' -n 1 --mca pml_rondo_enable 1 --mca pml_rondo_cuda_aware 2
expect_lines 1 '^rondo: pml_rondo_cuda_aware is 2; valid values: -1 to 1$'

simulated || exit 0

exchange_job staged '' -n 2 --env SIMCUDA_FAIL=cuIpcOpenMemHandle:rank=0
expect_lines 1 '^rondo: taking a slower path because a rank could not map'
# Rank 0 has no pinned memory and rank 1 no kernels, so derived types are copied run by run.
pml_job 'MessageRules.SendrecvReplace:MessageRules.Persistent*' -n 2 \
  --env SIMCUDA_FAIL=cuMemHostRegister:rank=0,cuMemAlloc:rank=1
exchange_job staged '' -n 2 --gpus 2 --env SIMCUDA_BROKEN_PEERS=0+1
expect_lines 2 '^rondo: taking a slower path because a rank could not map'
pml_job 'MessageFaults.*' -n 2 \
  --env SIMCUDA_FAIL=cuLaunchKernel:rank=0,cuMemcpyDtoHAsync:rank=0,cuMemcpyHtoDAsync:call=3+:rank=0
expect_lines 4 '^rondo: a send failed: cu'
expect_lines 4 '^rondo: a receive failed: its send failed'
