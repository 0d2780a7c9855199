#!/usr/bin/env bash
# rondo-info --check names each fault of an installation with its remedy, and fails only for those
# that keep calls off the kernels.
# shellcheck source=tests/tools/common.sh
source "$(dirname "$0")/common.sh"

export RONDO_TEST_DRIVER=sim
info=$RONDO_BUILD_DIR/src/tools/rondo-info
run_mpi=$top/tests/run-mpi

# finds STATUS REGEX... -- COMMAND...: each matches the output, whose lines are joined by '|'.
finds() {
  local wanted=$1 patterns=() status=0 output pattern
  while shift && [[ $1 != -- ]]; do patterns+=("$1"); done
  output=$("${@:2}" "$info" --check 2>&1) || status=$?
  echo "$output"
  expect "the status" "$status" "$wanted"
  for pattern in "${patterns[@]}"; do
    [[ $(tr -s ' \n' ' |' <<<"$output") =~ $pattern ]] || fail "nothing matches '$pattern'"
  done
}

finds 0 'ok Open MPI' 'ok component loaded from /' 'ok selection' 'ok kernels' 'ok IPC' \
  'warning MPS ranks share a GPU without MPS[^|]*\| remedy: start nvidia-cuda-mps-control' \
  'warning UCX [^|]*does not take CUDA memory[^|]*\| remedy: ' \
  'warning CUDA-aware MPIX_Query_cuda_support says no: PyTorch[^|]*\| remedy: ' \
  'ok devices TCP on lo, as UCX_NET_DEVICES is set' 'ok TCP used: neither UCX nor Open MPI' \
  'ok GPUDirect UCX sends from pinned host memory: UCX does not take CUDA memory' \
  'warning probes [^|]*with a collective[^|]*\| remedy: set pml_rondo_enable=1' \
  'ok messages [^|]*left to Open MPI' '0 failures, 4 warnings' -- "$run_mpi" -n 2 --gpus 1

finds 1 'FAILED component not found[^|]*\| remedy: module load rondo' 'ok MPS not needed' \
  'warning IPC [^|]*no peer access' 'warning UCX unusable' \
  -- "$run_mpi" -n 2 --gpus 2 --without-rondo --env SIMCUDA_PEERS=none --env RONDO_UCX_TLS=none

faults=cuModuleLoadData:error=NO_BINARY_FOR_GPU:rank=1,cuIpcOpenMemHandle:error=NOT_PERMITTED
finds 1 'FAILED selection not selected: coll is .\^rondo.' \
  'FAILED kernels no kernel[^|]*NO_BINARY_FOR_GPU[^|]*\(rank 1 on [^|]*\| remedy: [^|]*arch=9.0' \
  'FAILED IPC blocked[^|]*NOT_PERMITTED\)\| remedy: ' '3 failures' \
  -- "$run_mpi" -n 2 --mca coll ^rondo --env "SIMCUDA_FAIL=$faults"

finds 1 'FAILED selection not selected: coll_rondo_enable is 0' 'FAILED IPC [^|]*reads back wrong' \
  -- "$run_mpi" -n 2 --gpus 2 --mca coll_rondo_enable 0 --env SIMCUDA_BROKEN_PEERS=0+1

# Under Open MPI 5, mpirun reads the file in the home folder itself.
mkdir "$work/.openmpi"
echo 'coll_rondo_zero_copy = 0' >"$work/.openmpi/mca-params.conf"
echo 'coll_rondo_priority = 1' >"$work/site.conf"
finds 1 "FAILED selection [^|]*; coll_rondo_priority is set in $work/site.conf" \
  "warning parameter coll_rondo_zero_copy is 0, [^|]* is set in $work/.openmpi/mca-params.conf" \
  'warning parameter coll_rondo_graphs is 0, [^|]* is set in the environment' \
  -- env "HOME=$work" "OMPI_MCA_mca_base_envar_file_prefix=$work/site.conf" "$run_mpi" -n 1 \
  --mca coll_rondo_graphs 0

finds 0 'ok messages point-to-point calls reach Rondo' -- "$run_mpi" -n 2 --mca pml_rondo_enable 1
mkdir "$work/alone"
cp "$RONDO_BUILD_DIR/src/coll/.libs/mca_coll_rondo.so" "$work/alone"
finds 0 'warning messages there is no point-to-point component [^|]*/alone/mca_pml_rondo.so' \
  -- env "RONDO_COMPONENT_DIR=$work/alone" "$run_mpi" -n 1

# UCX has none of this machine's ports.
mixed=(--gpus 2 --env "HWLOC_XMLFILE=$top/tests/topo/machines/mixed_fabrics.xml" --env "UCX_TLS=tcp,self"
  --mca coll_rondo_gpudirect 0 --wrap 'env -u UCX_NET_DEVICES')
finds 0 'ok ports mlx5_4:1 \(InfiniBand, 64(.0)? GB/s\): its share [^|]*GPU 0000:20:00.0 \(rank 1' \
  'ok ports not mlx5_0:1 \(Ethernet, 8(.0)? GB/s\): another fabric' 'not mlx5_1:1 [^|]*twice as fast' \
  'warning devices TCP on [^|]*UCX cannot use mlx5_3:1 \(rank 0[^|]*\| remedy: ' \
  'ok GPUDirect [^|]*coll_rondo_gpudirect is 0' -- "$run_mpi" -n 2 "${mixed[@]}"
finds 0 'ok ports mlx5_3:1 [^|]*mlx5_4:1 [^|]*mlx5_5:1 [^|]*mlx5_6:1 [^|]*: all of' \
  -- "$run_mpi" -n 1 "${mixed[@]}"

if unshare --map-current-user true 2>/dev/null; then
  finds 0 'ok IPC [^|]*another user namespace' -- "$run_mpi" -n 2 --wrap 'unshare --map-current-user'
fi

components=$("$(dirname "$MPIRUN")/ompi_info")
if [[ $components == *'mtl: ofi'* ]]; then
  finds 0 'warning TCP not used[^|]*Open MPI has mtl/ofi\| remedy: ' -- "$run_mpi" -n 2 --mca pml cm \
    --mca mtl ofi --mca mtl_ofi_provider_include 'tcp;ofi_rxm' --env FI_PROVIDER=tcp --env FI_TCP_IFACE=lo
fi
if [[ $components == *'FT MPI support: yes'* ]]; then
  finds 0 'warning ULFM [^|]*are staged' -- "$run_mpi" -n 2 --mca mpi_ft_enable 1
fi

# With no launcher, as in the sanity check on a build node.
alone=(env "PATH=$(dirname "$MPIRUN"):$PATH" CUDA_VISIBLE_DEVICES= OMPI_MCA_pml=ob1 OMPI_MCA_btl=self
  UCX_NET_DEVICES=lo)
component_path=OMPI_MCA_mca_base_component_path=$RONDO_BUILD_DIR/src/coll/.libs:SYSTEM_DEFAULT
finds 0 'ok selection' 'warning GPU none here' -- "${alone[@]}" "$component_path"

printf '#!/bin/sh\necho "mpirun (Open MPI) 3.1.6"\n' >"$work/mpirun"
chmod +x "$work/mpirun"
finds 1 'FAILED Open MPI PATH leads to mpirun \(Open MPI\) 3.1.6[^|]*\| remedy: load the Open MPI' \
  'FAILED selection [^|]*coll_rondo_priority is 1[,;|]' \
  -- "${alone[@]}" "$component_path" "PATH=$work:$PATH" OMPI_MCA_coll_rondo_priority=1

if [[ -n ${RONDO_OTHER_BUILD_DIR-} ]]; then
  finds 1 'FAILED component [^|]*(does not fit this Open MPI|cannot be loaded)' \
    -- env RONDO_COMPONENT_DIR="$RONDO_OTHER_BUILD_DIR/src/coll/.libs" "$run_mpi" -n 1
fi

refuses "--nodes needs --explain" "$info" --check --nodes 2
refuses "--check cannot be combined with --explain" "$info" --check --explain
