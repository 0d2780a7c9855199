#!/usr/bin/env python3
"""Finds a matrix's largest eigenvalue by power iteration, with mpi4py and CuPy arrays.

Each rank holds a band of rows on its GPU. The result is checked against NumPy's eigenvalues.

Usage: mpirun -n RANKS python3 cupy_power_iteration.py
"""

import sys

import cupy
import numpy
from mpi4py import MPI

ROWS_PER_RANK = 64
ITERATIONS = 30


def main() -> int:
    comm = MPI.COMM_WORLD
    cupy.cuda.Device(comm.rank % cupy.cuda.runtime.getDeviceCount()).use()
    side = ROWS_PER_RANK * comm.size

    # Positive entries put the largest eigenvalue far from the rest, so it converges quickly.
    entries = numpy.random.default_rng(1).random((side, side))
    matrix = entries + entries.T
    band = cupy.empty((ROWS_PER_RANK, side))
    comm.Scatter(cupy.asarray(matrix) if comm.rank == 0 else None, band, root=0)

    vector = cupy.ones(side)
    for _ in range(ITERATIONS):
        piece = (band * vector).sum(axis=1)
        squared_length = (piece * piece).sum(keepdims=True)
        comm.Allreduce(MPI.IN_PLACE, squared_length)
        comm.Allgather(piece / cupy.sqrt(squared_length), vector)

    found = float(squared_length.get()[0]) ** 0.5
    expected = float(numpy.linalg.eigvalsh(matrix)[-1])
    is_right = comm.allreduce(abs(found - expected) < 1e-10 * expected, op=MPI.LAND)
    if comm.rank == 0:
        print(f"Largest eigenvalue over {comm.size} ranks: {found:.9f}; NumPy gives {expected:.9f}")
    return 0 if is_right else 1


if __name__ == "__main__":
    sys.exit(main())
