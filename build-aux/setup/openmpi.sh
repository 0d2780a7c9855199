# shellcheck shell=bash
# Open MPI 4.1 is the distribution's. For 5.0 the library is conda-forge's, and its internal headers
# come from configuring the source of the same version, which Debian 13 carries. (Debian's own 5.0
# leaves out one of those headers.)

ompi5_version=5.0.7
ompi5_debian_suite=trixie
ompi5_prefix=$RONDO_DEPS_DIR/ompi5
ompi5_source=$RONDO_DEPS_DIR/openmpi-$ompi5_version

system_has_openmpi_4_1() {
  [[ $(dpkg-query -W -f '${Version}' libopenmpi-dev) == 4.1.* ]]
}

ompi5_build_packages=(libpmix-dev libhwloc-dev libevent-dev pkg-config xz-utils zlib1g-dev)

# Configuring takes long and uses one core, so it goes on in the background.
start_openmpi_5_0() {
  # The override gets the CUDA-aware build even on a machine with no driver.
  [[ -x $ompi5_prefix/bin/mpirun ]] || CONDA_OVERRIDE_CUDA=12.9 \
    conda_create "$ompi5_prefix" "openmpi=$ompi5_version" cuda-version=12 cuda-cudart
  [[ -n ${ompi5_job-} || -f $ompi5_source/opal/include/opal_config.h ]] && return

  need_packages "${ompi5_build_packages[@]}"
  download_openmpi_source
  say "Deriving the internal headers of Open MPI $ompi5_version (a minute or two)"
  rm -rf "$ompi5_source"
  in_background quietly build-aux/derive-ompi-headers "$ompi5_prefix/bin/ompi_info" \
    "$RONDO_DEPS_DIR/apt/openmpi_$ompi5_version.orig.tar.xz" "$ompi5_source"
  ompi5_job=$!
}

need_openmpi_5_0() {
  start_openmpi_5_0
  [[ -n ${ompi5_job-} ]] || return 0
  wait "$ompi5_job" || exit
  ompi5_job=
}

# Sets debian_mirror to the machine's own or, on Ubuntu, to the default that apt's tools know.
find_debian_mirror() {
  # shellcheck disable=SC2016 # apt expands it.
  debian_mirror=${RONDO_DEBIAN_MIRROR:-$(apt-get indextargets --format '$(REPO_URI)' \
    'Label: Debian' | sed -n 1p)}
  [[ -z $debian_mirror ]] || return 0
  need_packages python-apt-common
  debian_mirror=$(awk '/^BaseURI:/ { print $2; exit }' /usr/share/python-apt/templates/Debian.info)
}

# A private sources list leaves the machine's apt configuration as it is.
download_openmpi_source() {
  need_packages debian-archive-keyring ca-certificates
  find_debian_mirror
  say "Downloading the source of Open MPI $ompi5_version from Debian"

  local work=$RONDO_DEPS_DIR/apt keyring=/usr/share/keyrings/debian-archive-keyring.gpg
  mkdir -p "$work/lists/partial"
  echo "deb-src [signed-by=$keyring] $debian_mirror $ompi5_debian_suite main" >"$work/sources.list"
  local apt=(apt-get -o Dir::Etc::SourceList="$work/sources.list" -o Dir::Etc::SourceParts=-
    -o Dir::State::Lists="$work/lists" -o Dir::Cache="$work")
  quietly "${apt[@]}" update --error-on=any
  (cd "$work" && quietly "${apt[@]}" source --download-only openmpi)
}
