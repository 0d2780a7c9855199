"""Runs the cases in each form of call, on one kind of array.

Usage: mpirun -n 3 python3 -m mpi4py check_module.py KIND [FORM]...
"""

import contextlib
import os
import sys

import numpy
from mpi4py import MPI

import cases
import rondo
import special_cases
from counters import Counters
from kinds import HAS_REAL_GPU, KINDS


class Trial:
    """What a case gets: one communicator, with calls that return once their result is there."""

    def __init__(self, kind, comm, counters):
        self.kind, self.comm, self.counters = kind, comm, counters

    @contextlib.contextmanager
    def counting(self, calls):
        """With Rondo, so many calls on GPU arrays run on kernels, and are queued if they can be."""
        names = list(self.counters.handles) if self.kind.on_gpu else []
        before = {name: self.counters.read(name) for name in names}
        yield
        for name in names:
            applies = name == "calls_kernel" or getattr(self.comm, "can_capture", False)
            found = self.counters.read(name) - before[name]
            assert found == (calls if applies else 0), f"{name} grew by {found}"

    def call(self, name, *arguments, is_counted=True, **keywords):
        with self.counting(1) if is_counted else contextlib.nullcontext():
            result = getattr(self.comm, name)(*arguments, **keywords)
            if isinstance(self.comm, rondo.StreamComm):
                self.comm.synchronize()
            return result.wait() if isinstance(self.comm, rondo.NonblockingComm) else result

    def expect(self, array, wanted):
        if wanted is None:
            assert array is None
            return
        found = self.kind.read(array).astype("complex128")
        assert found.shape == numpy.shape(wanted), f"shape {found.shape}"
        assert (found == wanted).all(), f"{found} is not {wanted}"

    @contextlib.contextmanager
    def raising(self, error_type, message):
        try:
            yield
        except error_type as error:
            assert message in str(error), error
        else:
            raise AssertionError(f"no error said '{message}'")

    def refuses(self, error_type, message, name, *arguments, **keywords):
        with self.raising(error_type, message):
            getattr(self.comm, name)(*arguments, **keywords)


def has_mps():
    if not HAS_REAL_GPU:
        return os.environ.get("SIMCUDA_MPS") == "1"
    return os.path.exists(os.environ.get("CUDA_MPS_PIPE_DIRECTORY", "/tmp/nvidia-mps") + "/control")


def main(name, *forms):
    kind, counters = KINDS[name](), Counters()
    has_rondo = "OMPI_MCA_mca_base_component_path" in os.environ
    assert bool(counters.handles) == has_rondo
    for form in forms or ("blocking", "nonblocking", "stream")[: 3 if kind.on_gpu else 2]:
        ring = MPI.COMM_WORLD.Create_cart([cases.RANKS], [True])
        if form == "stream":
            comm = rondo.StreamComm(ring, kind.new_stream())
            assert comm.can_capture == (has_rondo and has_mps())
        else:
            comm = rondo.Comm(ring) if form == "blocking" else rondo.NonblockingComm(ring)
        trial = Trial(kind, comm, counters)
        chosen = [*cases.COMMON, *special_cases.for_trial(name, kind, form)]
        for case in chosen:
            case(trial)
        if form == "stream":
            comm.free()
            trial.refuses(ValueError, "has been freed", "barrier")
        ring.Free()
        if cases.RANK == 0:
            place = "the GPU" if kind.on_gpu else "the host"
            print(f"{name} on {place}, {form}: {len(chosen)} cases passed", flush=True)
    counters.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
