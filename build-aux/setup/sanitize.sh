# shellcheck shell=bash
# ./bootstrap check address|thread: the tests on the simulated driver, under the compiler's
# sanitizers. They take too long to be part of every check.

# sanitize address|thread
sanitize() {
  local series=5.0 directory=build/$1 flags tests
  need_build_tools libgtest-dev python3
  if system_has_openmpi_4_1; then series=4.1; fi
  if [[ $1 == address ]]; then
    flags='-fsanitize=address,undefined -fno-sanitize-recover=all'
    # shellcheck disable=SC2016 # make expands it.
    tests='tests/unit/unit_tests $(mpi_test_scripts) $(pml_test_scripts) tests/lib/streams.sh'
    # Open MPI leaks, and calls all of Rondo, so only the frame that allocates can tell them apart.
    export ASAN_OPTIONS=verify_asan_link_order=0:malloc_context_size=2
    # The leak checker misreads the thread-local storage of loaded libraries, and crashes.
    ASAN_OPTIONS+=:intercept_tls_get_addr=0
    RONDO_SANITIZER_LIBRARY=$(gcc -print-file-name=libasan.so)
    export RONDO_SANITIZER_LIBRARY
    export LSAN_OPTIONS=suppressions=$PWD/tests/sanitizers/leaks.txt:print_suppressions=0
  else
    flags=-fsanitize=thread
    tests='tests/unit/unit_tests tests/mpi/threads.sh tests/lib/streams.sh'
    # UCX's hooks on mmap and the sanitizer's crash each other.
    export UCX_MEM_EVENTS=no
    # With a shorter history it forgets the stack that a suppression names.
    export TSAN_OPTIONS=suppressions=$PWD/tests/sanitizers/races.txt:halt_on_error=1:history_size=7
  fi
  configure_build "$series" "$directory" --with-nccl \
    CFLAGS="-O1 -g1 $flags" CXXFLAGS="-O1 -g1 $flags"
  make_in "$directory" test-programs
  say "Running the tests with $flags"
  gcc -shared -fPIC -o "$directory/keep_loaded.so" tests/sanitizers/keep_loaded.c
  LD_PRELOAD=$PWD/$directory/keep_loaded.so RONDO_TEST_DRIVER=sim VERBOSE=1 \
    make --no-print-directory -j 2 -C "$directory" check TESTS="$tests"
}
