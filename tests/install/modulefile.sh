# shellcheck shell=bash
# What a modulefile must do, under either implementation of module.
# shellcheck source=tests/install/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

# Without the module system's own records.
environment() { env | grep -vE '^(_|LOADEDMODULES=|LMOD_|MODULES_)' | sort; }

is_quiet_and_unloads() {
  local before
  # Lmod drops the repetitions from any path that it touches.
  PATH=$(tr : '\n' <<<"$PATH" | awk 'NF && !seen[$0]++' | paste -s -d :)
  unset CPATH LIBRARY_PATH PKG_CONFIG_PATH PYTHONPATH
  LD_LIBRARY_PATH=$(tr : '\n' <<<"${LD_LIBRARY_PATH-}" | awk 'NF && !seen[$0]++' | paste -s -d :)
  [[ -n $LD_LIBRARY_PATH ]] || unset LD_LIBRARY_PATH
  before=$(environment)
  module load rondo
  expect "rondo-info on PATH" "$(command -v rondo-info)" "$site/bin/rondo-info"
  [[ -f ${MANPATH%%:*}/man7/rondo.7 ]] || fail "MANPATH is $MANPATH"
  local place
  for place in CPATH/rondo.h {LD_,}LIBRARY_PATH/librondo.so PKG_CONFIG_PATH/rondo.pc PYTHONPATH/rondo.py; do
    [[ -e $(printenv "${place%/*}" | cut -d : -f 1)/${place#*/} ]] || fail "${place%/*} lacks ${place#*/}"
  done
  expect_kernels
  expect "all that the program printed" "$(launch "$program" 2>&1)" \
    "Summed 1048576 floats in GPU memory over 2 ranks: 0 wrong"
  module unload rondo
  diff <(echo "$before") <(environment) || fail "unloading did not restore the environment"
}

keeps_own_settings_file() (
  echo 'coll_rondo_verbose = 2' >"$work/own.conf"
  export OMPI_MCA_mca_base_envar_file_prefix=$work/own.conf
  module load rondo
  expect_kernels
  [[ $output == *"allreduce ran on kernels"* ]] || fail "the user's own file was not read"
  module unload rondo
  expect "the list of files" "$OMPI_MCA_mca_base_envar_file_prefix" "$work/own.conf"
)

keeps_own_component_path() (
  export OMPI_MCA_mca_base_component_path=$work:SYSTEM_DEFAULT
  module load rondo
  expect "the path" "$OMPI_MCA_mca_base_component_path" "$site/lib/openmpi:$work:SYSTEM_DEFAULT"
  module unload rondo
  expect "the path afterwards" "$OMPI_MCA_mca_base_component_path" "$work:SYSTEM_DEFAULT"
)

keeps_settings_in_home() (
  export HOME=$work
  mkdir "$HOME/.openmpi"
  echo 'coll_rondo_priority = 97' >"$HOME/.openmpi/mca-params.conf"
  module load rondo
  "$OMPI_INFO" --parsable --param coll rondo --level 9 >"$work/parameters"
  grep -q ':coll_rondo_priority:value:97$' "$work/parameters" ||
    fail "the settings in the home folder were not read"
)

# check_modulefile COMMAND
check_modulefile() {
  # Each folder is named, since configure may have been given one outside the prefix.
  make -s -C "$RONDO_BUILD_DIR" install prefix="$site" bindir="$site/bin" libdir="$site/lib" \
    includedir="$site/include" datadir="$site/share" mandir="$site/share/man" \
    moduledir="$site/share/modulefiles" >/dev/null
  use_modules "$1"
  is_quiet_and_unloads
  keeps_own_settings_file
  keeps_own_component_path
  keeps_settings_in_home
}
