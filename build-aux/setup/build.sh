# shellcheck shell=bash
# Configuring and building Rondo.

# Lets the builds for the two Open MPIs share the objects that depend on neither.
export CCACHE_NOHASHDIR=1

# need_build_tools [OTHER_PACKAGE...]
need_build_tools() {
  need_packages autoconf automake libtool make g++ ccache libopenmpi-dev openmpi-bin libucx-dev \
    libhwloc-dev libtomlplusplus-dev nlohmann-json3-dev "$@"
  need_cuda
  quietly autoreconf --install
}

# configure_build SERIES DIRECTORY [OPTION...]
configure_build() {
  local options=(--with-cuda="$cuda_home" --with-cuda-arch="$(local_cuda_archs)"
    CC="ccache gcc" CXX="ccache g++" "${@:3}")
  if [[ $1 == 4.1 ]]; then
    options+=(--with-mpi=/usr)
  else
    need_openmpi_5_0
    # conda-forge's wrapper would call conda-forge's compiler.
    options+=(--with-mpi="$ompi5_prefix" --with-ompi-source="$ompi5_source"
      MPIFC="env OMPI_FC=gfortran $ompi5_prefix/bin/mpifort")
  fi

  local record=$2/bootstrap-options
  [[ -f $record && $(<"$record") == "${options[*]}" ]] && return
  say "Configuring Rondo for Open MPI $1 in $2"
  # make would keep the objects that other options produced.
  rm -rf "$2"
  mkdir -p "$2"
  (cd "$2" && ../../configure --quiet "${options[@]}")
  echo "${options[*]}" >"$record"
}

# share_kernels FROM TO: they do not depend on Open MPI, and ccache cannot keep a fatbin.
share_kernels() {
  local to
  to=$(realpath "$2")
  (cd "$1" && find . -name '*.fatbin' -exec cp -p --parents -t "$to" {} + \
    -o -name '*.fatbin.d' -exec cp -p --parents -t "$to" {} +)
}

# make_in DIRECTORY [ARGUMENT...]
make_in() {
  say "Building in $1"
  make --no-print-directory -j "$(nproc)" -C "$@"
}
