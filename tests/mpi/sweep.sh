#!/usr/bin/env bash
# A fault at each call to the driver, UCX and shared memory. RONDO_TEST_ROUNDS bounds how many
# calls of one function are tried.
# shellcheck source=tests/mpi/jobs.sh
source "$(dirname "$0")/jobs.sh"

export RONDO_COMPONENT_DIR=$RONDO_BUILD_DIR/tests/mpi/faulty/.libs
sample_rounds 2 12

# expect_struck FUNCTION...
expect_struck() {
  local function
  for function; do expect_lines 1 "^struck:.* $function "; done
}

job 'Sweep.*' -n 3 --gpus 2 --env RONDO_TEST_VICTIM=0 --mca coll_rondo_mixed_on_kernels 0
expect_struck cuPointerGetAttributes cuMemAlloc cuMemAllocHost cuModuleLoadData cuLaunchKernel \
  cuIpcGetMemHandle cuIpcOpenMemHandle cuEventRecord cuMemcpyDtoHAsync memfd_create ftruncate mmap \
  cuGraphAddKernelNode cuGraphInstantiateWithFlags cuGraphLaunch

# This one does not launch for its GPU, and copies through scratch.
job 'Sweep.*' -n 3 --gpus 1 --env RONDO_TEST_VICTIM=2
expect_struck cuEventQuery cuLaunchKernel fstat mmap

# The kernels meet on the GPU, and host buffers join them.
if has_mps; then
  job 'Sweep.*' -n 3 --gpus 1 --env RONDO_TEST_VICTIM=1 --env SIMCUDA_MPS=1
  expect_struck cuLaunchKernel cuIpcOpenMemHandle cuMemAllocHost cuMemHostRegister
fi

job 'Sweep.*' -n 3 --gpus 1 --env RONDO_TEST_VICTIM=0 --mca coll_rondo_test_nodes 2 \
  --mca coll_rondo_network_min_size 0
expect_struck cuMemHostRegister ucp_init_version ucp_worker_create ucp_ep_create ucp_mem_map \
  ucp_tag_send_nbx ucp_tag_recv_nbx ucp_tag_recv_request_test

job 'FailedPlanning.*' -n 3 --gpus 1

job 'UnroutablePort.*' -n 3 --gpus 1 --mca coll_rondo_test_nodes 3 --env RONDO_TEST_VICTIM=1
expect_lines 1 '^rondo: .*does not reach rank 1: a test message got no answer; it has TCP on lo'
job 'NoUcx.*' -n 3 --gpus 1 --mca coll_rondo_test_nodes 3 --env RONDO_TEST_FAILING=ucp_tag_send_nbx
expect_lines 1 '^rondo: .*rank 0 does not reach rank [12]: a send'

job 'NoIpc.*' -n 3 --gpus 1 --env RONDO_TEST_FAILING=memfd_create
expect_lines 1 '^rondo: .*could not share memory'

# UCX logs to standard output unless it is told otherwise.
job 'FailuresOverUcx.*' -n 3 --gpus 1 --mca coll_rondo_test_nodes 3 --env UCX_LOG_FILE=stderr
expect_lines 0 'UCX .* was not matched'
