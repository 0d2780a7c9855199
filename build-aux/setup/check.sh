# shellcheck shell=bash
# ./bootstrap check. Each linter and test adds a line such as "PASS: name" to the results.

results=build/results

# Line tables are enough for a backtrace, and full debugging information slows the compiler.
check_options=(--enable-werror --with-nccl CFLAGS="-O2 -g1" CXXFLAGS="-O2 -g1")

# Much of a build is spent on optimising what hardly runs, or never. These are variables for make
# and not options for configure, so that a later make in the same folder optimises as usual.
# shellcheck disable=SC2154 # need_cuda has set cuda_home.
optimise_less() {
  quick_flags=(RONDO_CASES_CXXFLAGS=-O0)
  # The simulated driver runs the kernels' source on the host, and never reads nvcc's output.
  if [[ $(tests/run-mpi --driver) == sim && $("$cuda_home/bin/nvcc" --help) == *--Ofast-compile* ]]; then
    quick_flags+=(NVCCFLAGS=--Ofast-compile=max)
  fi
}

# matplotlib serves both mypy and the test of the plots.
need_python_tools() {
  local venv=$RONDO_DEPS_DIR/linters
  export PLOT_PYTHON=$venv/bin/python
  [[ -x $venv/bin/ruff ]] && compgen -G "$venv/lib/*/site-packages/matplotlib" >/dev/null && return
  pip_install "$venv" 'mypy==2.5.*' 'ruff==0.17.*' 'matplotlib==3.10.*'
}

need_linters() {
  # Not every release of Debian and Ubuntu has this version.
  PATH=$PATH:$RONDO_DEPS_DIR/clang-format/bin
  command -v clang-format-14 >/dev/null ||
    conda_create "$RONDO_DEPS_DIR/clang-format" clang-format-14
}

# Debian's packages of the two conflict, and would change every login shell.
need_module_commands() {
  export LMOD_CMD=$RONDO_DEPS_DIR/lmod/lmod/lmod/libexec/lmod
  export MODULES_CMD=$RONDO_DEPS_DIR/environment-modules/libexec/modulecmd.tcl
  [[ -x $LMOD_CMD ]] || conda_create "$RONDO_DEPS_DIR/lmod" lmod
  [[ -x $MODULES_CMD ]] || conda_create "$RONDO_DEPS_DIR/environment-modules" environment-modules
}

# start_lint DIRECTORY: the linters take what the builds leave of the cores.
start_lint() {
  need_linters
  say "Starting the linters"
  in_background nice build-aux/lint "$1" >build/lint.log 2>&1
  linters=$!
}

finish_lint() {
  say "Waiting for the linters"
  local status=0
  wait "$linters" || status=$?
  cat build/lint.log
  ((status == 0)) || grep -q '^FAIL: ' build/lint.log || die "the linters could not be run"
  grep -E '^(PASS|FAIL): ' build/lint.log >>"$results"
}

# Each starts several ranks, and on a real GPU some measure its free memory.
tests_at_once() {
  if [[ $(tests/run-mpi --driver) == sim ]]; then echo 2; else echo 1; fi
}

# run_tests TARGET SERIES [OTHER_SERIES]
run_tests() {
  local directory=build/ompi$2
  say "Running 'make $1' under Open MPI $2"
  find "$directory" -name '*.trs' -delete
  # VERBOSE shows the logs of those that fail.
  RONDO_OTHER_BUILD_DIR=${3:+$PWD/build/ompi$3} VERBOSE=1 \
    make --no-print-directory -j "$(tests_at_once)" -C "$directory" "$1" ||
    grep -rqE --include='*.trs' '^:test-result: (FAIL|XPASS|ERROR)' "$directory" ||
    die "the tests could not be run"
  find "$directory" -name '*.trs' -exec \
    awk '$1 == ":test-result:" { print $2 ": " FILENAME }' {} + | sed 's/\.trs$/.log/' >>"$results"
}

# install_from tarball|clone SERIES
install_from() {
  local log=build/from-$1.log verdict=PASS
  say "Installing from a $1 for Open MPI $2"
  RONDO_BUILD_DIR=$PWD/build/ompi$2 build-aux/run-test tests/install/from-source "$1" >"$log" 2>&1 ||
    if (($? == 77)); then verdict=SKIP; else verdict=FAIL && cat "$log"; fi
  echo "$verdict: $log" | tee -a "$results"
}

summarize() {
  say "Summary, after $((SECONDS / 60)) min $((SECONDS % 60)) s"
  awk '/^(PASS|XFAIL):/ { passed++; next }
       { print; if (/^SKIP:/) skipped++; else failed++ }
       END { printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped
             exit failed > 0 || passed == 0 }' "$results"
}

# check PART...
check() {
  # All in one go, since each run of apt has a fixed cost.
  local packages=(libgtest-dev gfortran mandoc python3 python3-venv python3-mpi4py python3-numpy)
  if [[ $* == *lint* ]]; then packages+=(git clang clang-tidy shellcheck); fi
  if [[ $* == *5.0* ]]; then packages+=("${ompi5_build_packages[@]}"); fi
  need_build_tools "${packages[@]}"
  if [[ $* == *5.0* ]]; then start_openmpi_5_0; fi
  optimise_less
  need_python_tools
  if [[ $* != lint ]]; then need_module_commands; fi
  mkdir -p build
  : >"$results"

  local part built=() native=5.0
  if system_has_openmpi_4_1; then native=4.1; fi

  for part; do
    if [[ $part == lint ]]; then
      configure_build "$native" "build/ompi$native" "${check_options[@]}"
      start_lint "build/ompi$native"
    elif [[ $part == 4.1 && $native != 4.1 ]]; then
      echo "SKIP: the tests under Open MPI 4.1, which this distribution does not have" >>"$results"
    else
      configure_build "$part" "build/ompi$part" "${check_options[@]}"
      if ((${#built[@]})); then share_kernels "build/ompi${built[0]}" "build/ompi$part"; fi
      make_in "build/ompi$part" "${quick_flags[@]}" test-programs
      built+=("$part")
    fi
  done
  if [[ $* == *lint* ]]; then finish_lint; fi

  # With both built, each Open MPI is also offered the component of the other.
  if ((${#built[@]} > 0)); then run_tests check "${built[@]}"; fi
  if ((${#built[@]} > 1)); then run_tests check-release "${built[1]}" "${built[0]}"; fi
  if ((${#built[@]} > 0)); then
    install_from tarball "${built[0]}" &
    install_from clone "${built[-1]}"
    wait "$!"
  fi
  summarize
}
