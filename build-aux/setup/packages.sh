# shellcheck shell=bash
# Installing from apt, PyPI and conda-forge.

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# need_packages NAME...
need_packages() {
  command -v apt-get >/dev/null ||
    die "this is not Debian or Ubuntu. Install Open MPI and the CUDA Toolkit, then run
autoreconf -i && ./configure && make && make check"

  local name missing=()
  for name; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$name" 2>/dev/null) == installed* ]] ||
      missing+=("$name")
  done
  ((${#missing[@]})) || return 0

  ((EUID == 0)) || command -v sudo >/dev/null ||
    die "there is no sudo. As root, run: apt-get install ${missing[*]}"
  say "Installing ${missing[*]}"
  # One unreachable source fails the update, and need not be the one that has these packages.
  as_root apt-get -qq update || true
  quietly as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y --no-install-recommends "${missing[@]}"
}

# pip_install DIRECTORY REQUIREMENT...: installs into a virtual environment in DIRECTORY.
pip_install() {
  need_packages python3-venv ca-certificates
  say "Installing ${*:2} from PyPI into $1"
  quietly python3 -m venv "$1"
  quietly "$1/bin/pip" install "${@:2}"
}

# conda_create DIRECTORY SPECIFICATION...
conda_create() {
  need_micromamba
  say "Installing ${*:2} from conda-forge into $1"
  quietly micromamba create --yes --prefix "$1" --override-channels --channel conda-forge "${@:2}"
}

# Debian 12 does not package micromamba, so it comes from conda-forge by way of the conda client
# that PyPI has.
need_micromamba() {
  PATH=$PATH:$RONDO_DEPS_DIR/micromamba/bin
  command -v micromamba >/dev/null && return
  pip_install "$RONDO_DEPS_DIR/rattler" 'py-rattler==0.28.*'
  say "Installing micromamba from conda-forge into $RONDO_DEPS_DIR/micromamba"
  quietly "$RONDO_DEPS_DIR/rattler/bin/python" - "$RONDO_DEPS_DIR/micromamba" <<'EOF'
import asyncio, sys, rattler

async def main():
    host = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], ["micromamba"], virtual_packages=host)
    await rattler.install(records, sys.argv[1], show_progress=False)

asyncio.run(main())
EOF
}
