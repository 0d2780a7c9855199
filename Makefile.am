## One makefile, assembled from a local.am in each folder. A fragment gives paths from the top and
## adds to the variables below with +=. A target with flags of its own repeats $(AM_CPPFLAGS) or
## $(AM_CXXFLAGS) in them.
##
##   MPI_CPPFLAGS, MPI_LIBS, MPIRUN         Open MPI's public interface
##   OMPI_INTERNAL_CPPFLAGS                 its internal headers as well; for C only
##   MPIFC, if HAVE_MPI_F08                 its Fortran wrapper
##   CUDA_CPPFLAGS, CUDART_LIBS, CUDA_MAJOR the CUDA headers and shared runtime
##   UCX_CPPFLAGS, UCX_LDFLAGS, UCX_LIBDIR  UCX's headers, and where dlopen finds libucp.so.0
##   HWLOC_CPPFLAGS, HWLOC_LIBS             hwloc; it and UCX go before MPI_*, which may hold others
##   TOML_CPPFLAGS                          toml++, which is only headers
##   JSON_CPPFLAGS                          nlohmann/json, likewise
##   GTEST_CFLAGS, GTEST_LIBS, if HAVE_GTEST
##   HIDE_SYMBOLS                           -fvisibility=hidden, if the compiler has it
##
## C++: see build-aux/units.am.
## Kernels: NAME.cu becomes NAME.fatbin and then NAME_image.c, which defines rondo_kernel_image[].
## List the .cu in EXTRA_DIST, the _image.c in nodist_*_SOURCES, and both products in CLEANFILES.
## CUDA programs: list the .cu in *_SOURCES, with *_LINK = $(CXXLINK) and
## *_LDADD = $(MPI_LIBS) $(CUDART_LIBS).
## Tests: a program or a .sh script, which exits with 77 to skip. A script learns about the build
## from $RONDO_BUILD_DIR/tests/environment.sh.

ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -I$(top_srcdir)/src -I$(top_builddir)
AM_CFLAGS = $(RONDO_CFLAGS)
AM_CXXFLAGS = $(RONDO_CXXFLAGS)

mcadir = $(libdir)/openmpi
mca_LTLIBRARIES =
noinst_LTLIBRARIES =
check_LTLIBRARIES =
bin_PROGRAMS =
bin_SCRIPTS =
noinst_PROGRAMS =
check_PROGRAMS =
check_SCRIPTS =
check_DATA =
noinst_HEADERS =
dist_man_MANS =
unit_sources =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = LICENSE README.md bootstrap docs build-aux/check-ompi-layout.c \
  build-aux/derive-ompi-headers build-aux/ompi-stand-in build-aux/run-test build-aux/setup

TESTS =
TEST_EXTENSIONS = .sh
LOG_COMPILER = $(top_srcdir)/build-aux/run-test
SH_LOG_COMPILER = $(LOG_COMPILER)
AM_TESTS_ENVIRONMENT = export RONDO_BUILD_DIR='$(abs_top_builddir)';

include build-aux/cuda.am
include build-aux/lint.am
include build-aux/units.am
include src/local.am
include src/lib/local.am
include src/model/local.am
include src/net/local.am
include src/plan/local.am
include src/pml/local.am
include src/topo/local.am
include src/tuning/local.am
include src/tools/local.am
include tests/simcuda/local.am
include tests/unit/local.am
include tests/topo/local.am
include tests/mpi/local.am
include tests/pml/local.am
include tests/lib/local.am
include tests/install/local.am
include python/local.am
include examples/local.am
include contrib/local.am
include contrib/modulefiles/local.am
include man/local.am

## What ./bootstrap builds.
.PHONY: demo-programs test-programs
demo-programs: $(BUILT_SOURCES)
	$(MAKE) $(AM_MAKEFLAGS) $(LTLIBRARIES) examples/allreduce$(EXEEXT)
test-programs: all
	$(MAKE) $(AM_MAKEFLAGS) $(check_LTLIBRARIES) $(check_PROGRAMS) $(check_SCRIPTS) $(check_DATA)

## The tests of what differs between releases of Open MPI, for a second one.
.PHONY: check-release
release_tests = tests/install/% tests/examples/% tests/lib/% tests/pml/% \
  $(patsubst %,tests/tools/%.sh,bench_rondo check selftest tune) \
  $(patsubst %,tests/mpi/%.sh,cuda_aware endings huge large_counts mistakes nodes one_gpu \
    processes random settings threads)
check-release:
	$(MAKE) $(AM_MAKEFLAGS) check TESTS='$(filter $(release_tests),$(TESTS))'

## Open MPI opens the .so itself and has no use for libtool's description of it.
install-data-hook:
	rm -f '$(DESTDIR)$(mcadir)'/mca_*_rondo.la

uninstall-hook:
	rm -f '$(DESTDIR)$(mcadir)'/mca_*_rondo.so

distclean-local:
	rm -rf $(NVCC_DEPDIR) ompi-source units
