"""The cases for one library of arrays, or for streams."""

import gc
import weakref

import numpy
from mpi4py import MPI

import rondo
from cases import RANK, RANKS, data, joined, total


def numpy_arrays(t):
    frozen = t.kind.make(data(RANK, 6))
    frozen.flags.writeable = False
    t.expect(t.call("allreduce", frozen), total(6))
    t.refuses(ValueError, "read-only", "allreduce", frozen, frozen)
    t.refuses(TypeError, "byte-swapped", "allreduce", frozen.astype(frozen.dtype.newbyteorder()))
    t.refuses(MPI.Exception, "MPI_ERR_OP", "allreduce", frozen, op=MPI.BAND)
    t.expect(t.call("allreduce", t.kind.make([])), [])


def handles_in_mpi4py(t):
    halves = t.kind.make(data(RANK, 6) / 4, "float16")
    MPI.COMM_WORLD.Allreduce(MPI.IN_PLACE, [halves.view("uint16"), rondo.FLOAT16], rondo.SUM)
    t.expect(halves, total(6) / 4)
    upper_halves = (t.kind.make(data(RANK, 6)).view("uint32") >> 16).astype("uint16")
    MPI.COMM_WORLD.Allreduce(MPI.IN_PLACE, [upper_halves, rondo.BFLOAT16], rondo.SUM)
    t.expect((upper_halves.astype("uint32") << 16).view("float32"), total(6))


def intercommunicator(t):
    """Rank 0 faces all the others."""
    group = MPI.COMM_WORLD.Split(min(RANK, 1))
    bridge = group.Create_intercomm(0, MPI.COMM_WORLD, 0 if RANK else 1)
    comm, length = rondo.Comm(bridge), 2 * (RANKS - 1)
    array = t.kind.make(data(RANK, length))
    t.expect(comm.allreduce(array), data(0, length) if RANK else total(length) - data(0, length))
    root = 0 if RANK else MPI.ROOT
    others = joined(data(rank, length) for rank in range(1, RANKS))
    t.expect(comm.gather(array, root=root), None if RANK else others)
    share = data(0, length)[2 * RANK - 2 : 2 * RANK] if RANK else None
    t.expect(comm.scatter(array, root=root), share)
    root = {0: 0, 1: MPI.ROOT}.get(RANK, MPI.PROC_NULL)
    t.expect(comm.bcast(array, root=root), data(1, length) if RANK < 2 else None)
    bridge.Free()
    group.Free()


def request_keeps_arrays(t):
    array = t.kind.make(data(RANK, 6))
    watch = weakref.ref(array)
    request = t.comm.allreduce(array)
    del array
    gc.collect()
    assert watch() is not None
    while not request.test():
        pass
    assert watch() is None
    t.expect(request.wait(), total(6))


def stream_keeps_arrays(t):
    array = t.kind.make(data(RANK, 6))
    watch = weakref.ref(array)
    result = t.comm.allreduce(array)
    del array
    gc.collect()
    assert watch() is not None
    t.comm.synchronize()
    assert watch() is None
    t.expect(result, total(6))
    t.refuses(ValueError, "on the host", "allreduce", numpy.zeros(3))


def stream_goes_to_producer(t):
    array, out = t.kind.make(data(RANK, 6)), t.kind.make(data(RANK, 6))
    t.call("allreduce", array, out)
    assert array.streams == out.streams == [getattr(t.comm, "stream", 1)]


def graph(t):
    array, summed = t.kind.make(data(0, 6), "float16"), t.kind.make(data(0, 6), "float16")
    gathered = t.kind.make(data(0, 6 * RANKS), "float16")

    def calls():
        t.comm.allreduce(array, summed)
        t.comm.allgather(summed, gathered)

    if not t.comm.can_capture:
        with t.raising(RuntimeError, "capturing calls needs"):
            t.kind.capture(t.comm.stream, calls)
        return
    with t.counting(2):
        replay = t.kind.capture(t.comm.stream, calls)
    for turn in range(3):
        t.kind.write(array, data(RANK, 6) + turn)
        replay()
        t.comm.synchronize()
        t.expect(gathered, numpy.tile(total(6) + turn * RANKS, RANKS))


def torch_parameter(t):
    weights = t.kind.torch.nn.Parameter(t.kind.make(data(RANK, 6), "bfloat16"))
    assert t.call("bcast", weights) is weights and weights.requires_grad
    t.expect(weights, data(0, 6))


def torch_work_on_another_stream(t):
    """The call must wait for a slow kernel on the stream that is current."""
    torch = t.kind.torch
    array, late = t.kind.make(data(0, 6) * 0), t.kind.make(data(RANK, 6))
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(100_000_000)
        array.copy_(late)
        result = t.call("allreduce", array)
    t.expect(result, total(6))


def jax_transformation(t):
    with t.raising(TypeError, "inside jax.jit"):
        t.kind.jax.jit(t.comm.allreduce)(t.kind.make(data(RANK, 6)))


def jax_results_are_new(t):
    first, second = (t.call("allreduce", t.kind.make(value)) for value in (1, 2))
    t.expect(first + second, 3 * RANKS)
    t.expect(t.kind.jax.numpy.zeros((), "float32"), 0)


def for_trial(name, kind, form):
    cases = []
    if name == "numpy":
        cases += [numpy_arrays, handles_in_mpi4py, intercommunicator]
    if name == "driver":
        cases += [stream_goes_to_producer]
    if name == "torch":
        cases += [torch_parameter, torch_work_on_another_stream][: 2 if kind.on_gpu else 1]
    if name == "jax":
        cases += [jax_transformation, jax_results_are_new]
    if form == "nonblocking" and name in ("numpy", "driver", "torch"):
        cases += [request_keeps_arrays]
    if form == "stream" and kind.is_mutable:
        cases += [stream_keeps_arrays, graph]
    return cases
