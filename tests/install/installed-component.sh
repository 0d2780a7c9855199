#!/usr/bin/env bash
# 'make install' gives components that Open MPI can load on a node with no CUDA.
set -euo pipefail
# shellcheck source=tests/environment.sh.in
source "$RONDO_BUILD_DIR/tests/environment.sh"

fail() {
  echo "$*" >&2
  exit 1
}

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
make -C "$abs_top_builddir" install DESTDIR="$stage"
directory=$stage$libdir/openmpi
component=$directory/mca_coll_rondo.so

installed=$(ls "$directory")
[[ $installed == $'mca_coll_rondo.so\nmca_pml_rondo.so' ]] ||
  fail "$directory should hold only the components: $installed"

# Open MPI opens components with RTLD_GLOBAL, so any other symbol could displace a program's own.
exported=$(nm --dynamic --defined-only --format=posix "$component" | cut -d ' ' -f 1)
! grep -qvxE "mca_coll_rondo_component|rondo_services_for_(library|pml)" <<<"$exported" ||
  fail "the component exports: $exported"
exported=$(nm --dynamic --defined-only --format=posix "$directory/mca_pml_rondo.so" | cut -d ' ' -f 1)
[[ $exported == $'mca_pml_rondo_component\nrondo_pml_wrapper' ]] ||
  fail "the point-to-point component exports: $exported"

dynamic=$(readelf --dynamic "$component")
[[ $dynamic != *libcuda* ]] || fail "the component needs a CUDA library: $dynamic"
if nm --dynamic --undefined-only --format=posix "$component" | grep -E '^(cu[A-Z]|_*cuda)'; then
  fail "the component calls these CUDA functions directly"
fi

while IFS= read -r file; do
  if readelf --dynamic "$file" 2>/dev/null | grep -E "PATH.*(/stubs|/\.libs)"; then
    fail "$file looks for libraries among CUDA's stubs or in the build tree"
  fi
  if grep -qF "$stage" "$file"; then fail "$file mentions DESTDIR"; fi
done < <(find "$stage" -type f)

listing=$(OMPI_MCA_mca_base_component_path=$directory:SYSTEM_DEFAULT \
  "$OMPI_INFO" --parsable --param coll rondo --level 9)
[[ $listing == *coll_rondo_priority* ]] || fail "ompi_info does not list the component: $listing"
listing=$(OMPI_MCA_mca_base_component_path=$directory:SYSTEM_DEFAULT \
  "$OMPI_INFO" --parsable --param pml rondo --level 9)
[[ $listing == *pml_rondo_enable* && $listing == *mca:pml:rondo:version* ]] ||
  fail "ompi_info does not list the point-to-point component: $listing"

make -C "$abs_top_builddir" uninstall DESTDIR="$stage"
left=$(find "$stage" ! -type d)
[[ -z $left ]] || fail "'make uninstall' left: $left"
