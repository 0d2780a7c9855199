#!/usr/bin/env bash
# The installed module finds librondo by itself, even in a prefix that has been moved.
# shellcheck source=tests/python/common.sh
source "$(dirname "$0")/common.sh"

find_python mpi4py numpy
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
make -s -C "$RONDO_BUILD_DIR" DESTDIR="$stage" install-libLTLIBRARIES install-dist_pymoduleDATA \
  install-dist_pypartsDATA install-nodist_pypartsDATA

module=$(find "$stage" -name rondo.py)
"$run_mpi" -n 2 --without-rondo "${with_this_mpi[@]}" --env "PYTHONPATH=${module%/*}" \
  "$python" -m mpi4py -c '
import pathlib, sys, numpy, rondo
from mpi4py import MPI
total = rondo.Comm(MPI.COMM_WORLD).allreduce(numpy.full(3, 1.5 + MPI.COMM_WORLD.rank, "float16"))
assert total.tolist() == [4, 4, 4], total
mapped = [line for line in pathlib.Path("/proc/self/maps").open() if "librondo" in line]
assert mapped and all(sys.argv[1] in line for line in mapped), mapped
' "$stage"
