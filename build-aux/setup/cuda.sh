# shellcheck shell=bash
# The CUDA Toolkit, and the GPU to compile for.

# Prints one line for each GPU, and nothing on a machine with none.
query_gpus() {
  local answer
  if answer=$(nvidia-smi --query-gpu="$1" --format=csv,noheader 2>/dev/null); then
    echo "$answer"
  fi
}

# Only the architectures that this machine can run, as each takes long to compile.
local_cuda_archs() {
  local archs
  archs=$(query_gpus compute_cap | sort -u | paste -s -d ,)
  echo "${archs:-8.0}"
}

# Sets cuda_home to the machine's toolkit if it is new enough, or else to NVIDIA's wheels.
need_cuda() {
  local nvcc
  for nvcc in "$(command -v nvcc)" "${CUDA_HOME:-/usr/local/cuda}/bin/nvcc"; do
    if [[ -x $nvcc && $("$nvcc" --version) =~ release\ ([0-9]+) ]] && ((BASH_REMATCH[1] >= 12)); then
      cuda_home=$(dirname "$(dirname "$nvcc")")
      return
    fi
  done

  cuda_home=$RONDO_DEPS_DIR/cuda
  [[ -x $cuda_home/bin/nvcc ]] || install_cuda_wheels
}

install_cuda_wheels() {
  local driver
  driver=$(query_gpus driver_version)
  [[ -z $driver ]] || ((${driver%%.*} >= 580)) ||
    die "there is no nvcc, and PyPI has only that of CUDA 13, which needs driver 580 or later.
This machine has driver ${driver%%.*}: install a CUDA 12 Toolkit, and set CUDA_HOME to it."

  local venv=$RONDO_DEPS_DIR/cuda-wheels toolkit
  pip_install "$venv" 'cuda-toolkit[cccl,crt,cudart,nvcc,nvtx,nvvm]==13.0.2'
  toolkit=$(realpath "$venv"/lib/python3*/site-packages/nvidia/cu13)
  # A wheel cannot hold the links that nvcc and the linker look for.
  ln -sfn lib "$toolkit/lib64"
  ln -sf libcudart.so.13 "$toolkit/lib/libcudart.so"
  ln -sfn "$toolkit" "$cuda_home"
}
