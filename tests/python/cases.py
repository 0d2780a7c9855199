"""The cases that every form of call must pass. Expected values come from NumPy, with no MPI."""

import functools

import numpy
from mpi4py import MPI

import rondo

RANK, RANKS = MPI.COMM_WORLD.rank, MPI.COMM_WORLD.size
ROOT = 1
# The neighbours in the ring, in MPI's order.
BELOW, ABOVE = (RANK - 1) % RANKS, (RANK + 1) % RANKS


def data(rank, *shape):
    """Small whole numbers, whose sums all types hold exactly."""
    return ((7 * numpy.arange(numpy.prod(shape, dtype=int)) + 13 * rank) % 31).reshape(shape)


def total(*shape, ranks=RANKS):
    return sum(data(rank, *shape) for rank in range(ranks))


def joined(parts):
    return numpy.concatenate(list(parts))


def every_type(t):
    for dtype in t.kind.types:
        array = t.kind.make(data(RANK, 5, 9), dtype)
        result = t.call("allreduce", array)
        assert type(result) is type(array) and result.dtype == array.dtype, dtype
        t.expect(result, total(5, 9))
        t.expect(array, data(RANK, 5, 9))
    truths = t.kind.make(data(RANK, 9) > 20, "bool")
    wanted = numpy.any([data(rank, 9) > 20 for rank in range(RANKS)], axis=0)
    t.expect(t.call("allreduce", truths, op=MPI.LOR), wanted)


def every_operator(t):
    inputs = [data(rank, 40) % 5 + 1 for rank in range(RANKS)]
    ways = {"SUM": numpy.add, "PROD": numpy.multiply, "MIN": numpy.minimum, "MAX": numpy.maximum}
    for dtype in sorted({"float16", "bfloat16", "float32"} & set(t.kind.types)):
        for name, combine in ways.items():
            for source in (MPI, rondo):
                array = t.kind.make(inputs[RANK], dtype)
                result = t.call("allreduce", array, op=getattr(source, name))
                t.expect(result, functools.reduce(combine, inputs))


def equal_blocks(t):
    own = t.kind.make(data(RANK, 2 * RANKS, 3))
    share = slice(2 * RANK, 2 * RANK + 2)
    everything = joined(data(rank, 2 * RANKS, 3) for rank in range(RANKS))
    assert t.call("barrier", is_counted=False) is None
    t.expect(t.call("bcast", t.kind.make(data(RANK, 4)), root=ROOT), data(ROOT, 4))
    t.expect(t.call("allreduce", t.kind.make(RANK)), sum(range(RANKS)))
    t.expect(t.call("reduce", own, root=ROOT), total(2 * RANKS, 3) if RANK == ROOT else None)
    t.expect(t.call("scan", own), total(2 * RANKS, 3, ranks=RANK + 1))
    before = t.call("exscan", own)
    if RANK > 0:
        t.expect(before, total(2 * RANKS, 3, ranks=RANK))
    t.expect(t.call("reduce_scatter", own), total(2 * RANKS, 3)[share])
    t.expect(t.call("allgather", own), everything)
    t.expect(t.call("gather", own, root=ROOT), everything if RANK == ROOT else None)
    t.expect(t.call("scatter", own, root=ROOT), data(ROOT, 2 * RANKS, 3)[share])
    t.expect(t.call("alltoall", own), joined(data(r, 2 * RANKS, 3)[share] for r in range(RANKS)))
    edges = t.kind.make(data(RANK, 2, 4))
    t.expect(t.call("neighbor_allgather", edges), joined([data(BELOW, 2, 4), data(ABOVE, 2, 4)]))
    t.expect(t.call("neighbor_alltoall", edges), [data(BELOW, 2, 4)[1], data(ABOVE, 2, 4)[0]])


def counted_blocks(t):
    counts = [rank + 2 for rank in range(RANKS)]
    length, start = sum(counts), sum(counts[:RANK])
    share = slice(start, start + counts[RANK])
    part, whole = t.kind.make(data(RANK, counts[RANK])), t.kind.make(data(RANK, length))
    parts = [data(rank, counts[rank]) for rank in range(RANKS)]
    t.expect(t.call("reduce_scatter", whole, counts=counts), total(length)[share])
    t.expect(t.call("allgather", part, counts=counts), joined(parts))
    backwards = rondo.Blocks(counts, [sum(counts[rank + 1 :]) for rank in range(RANKS)])
    gathered = t.call("gather", part, root=ROOT, counts=backwards)
    t.expect(gathered, joined(reversed(parts)) if RANK == ROOT else None)
    t.expect(t.call("scatter", whole, root=ROOT, counts=counts), data(ROOT, length)[share])
    mine = t.call("alltoall", whole, send_counts=counts, receive_counts=[counts[RANK]] * RANKS)
    t.expect(mine, joined(data(rank, length)[share] for rank in range(RANKS)))
    around = t.call("neighbor_allgather", part, counts=[counts[BELOW], counts[ABOVE]])
    t.expect(around, joined([parts[BELOW], parts[ABOVE]]))
    halo = t.call("neighbor_alltoall", whole, send_counts=[1, 3], receive_counts=[3, 1])
    t.expect(halo, joined([data(BELOW, length)[1:4], data(ABOVE, length)[:1]]))


def typed_blocks(t):
    matrix = t.kind.make(data(RANK, 4, RANKS))
    column = MPI.FLOAT.Create_vector(4, 1, RANKS).Commit()

    def columns_to_rows(name, peers):
        sent = rondo.Blocks([1] * peers, range(0, 4 * peers, 4), [column] * peers)
        received = rondo.Blocks([4] * peers, range(0, 16 * peers, 16), [MPI.FLOAT] * peers)
        return t.call(name, matrix, send_counts=sent, receive_counts=received)

    wanted = joined(data(rank, 4, RANKS)[:, RANK] for rank in range(RANKS))
    t.expect(columns_to_rows("alltoall", RANKS), wanted)
    wanted = joined([data(BELOW, 4, RANKS)[:, 1], data(ABOVE, 4, RANKS)[:, 0]])
    t.expect(columns_to_rows("neighbor_alltoall", 2), wanted)
    column.Free()


def given_outputs(t):
    if not t.kind.is_mutable:
        return
    length, share = 4 * RANKS, slice(4 * RANK, 4 * RANK + 4)
    shares = joined(data(rank, length)[4 * rank : 4 * rank + 4] for rank in range(RANKS))

    def fresh():
        return t.kind.make(data(RANK, length))

    out = fresh()
    assert t.call("allreduce", fresh(), out) is out
    t.expect(out, total(length))
    out = fresh()[0:4]
    t.call("scatter", fresh() if RANK == ROOT else None, out, root=ROOT)
    t.expect(out, data(ROOT, length)[share])

    array = fresh()
    t.call("allreduce", array, array)
    t.expect(array, total(length))
    array = fresh()
    t.call("allgather", array[share], array)
    t.expect(array, shares)
    array = fresh()
    t.call("gather", array[share], array, root=ROOT)
    t.expect(array, shares if RANK == ROOT else data(RANK, length))
    array = fresh()
    t.expect(t.call("scatter", array, array[share], root=ROOT), data(ROOT, length)[share])
    array = fresh()
    t.expect(t.call("reduce_scatter", array, array[0:4]), total(length)[share])
    array = fresh()
    t.call("alltoall", array, array)
    t.expect(array, joined(data(rank, length)[share] for rank in range(RANKS)))


def mistakes(t):
    array, make = t.kind.make(data(RANK, 7)), t.kind.make
    t.refuses(TypeError, "not an array", "allreduce", [1, 2])
    t.refuses(TypeError, "op must be an operator", "allreduce", array, op="sum")
    t.refuses(ValueError, f"no root {RANKS}", "bcast", array, root=RANKS)
    t.refuses(ValueError, "does not divide", "alltoall", array)
    t.refuses(ValueError, f"given for {RANKS} peers", "allgather", array, counts=[7])
    t.refuses(ValueError, "not this rank's count", "allgather", array, counts=[6] * RANKS)
    t.refuses(ValueError, "not a count", "allgather", array, counts=[2**32 + 7] * RANKS)
    t.refuses(ValueError, "the array has 7", "reduce_scatter", array, counts=[5] * RANKS)
    t.refuses(ValueError, "go together", "alltoall", array, send_counts=[1] * RANKS)
    past_the_end = rondo.Blocks([2] * RANKS, [24] * RANKS, [MPI.FLOAT] * RANKS)
    t.refuses(ValueError, "need 8 elements", "alltoall", array, None, past_the_end, past_the_end)
    if t.kind.has_strides:
        t.refuses(ValueError, "not contiguous", "allreduce", array[::2])
        t.refuses(ValueError, "not contiguous", "allreduce", make(data(0, 2, 3)).T)
    if not t.kind.is_mutable:
        t.refuses(ValueError, "immutable", "allreduce", array, array)
        return
    t.refuses(ValueError, "out has 8", "allreduce", array, make(data(0, 8)))
    t.refuses(TypeError, "out of int32", "allreduce", array, make(data(0, 7), "int32"))
    t.refuses(ValueError, "overlap", "allreduce", array[0:4], array[2:6])


COMMON = (every_type, every_operator, equal_blocks, counted_blocks, typed_blocks, given_outputs)
COMMON += (mistakes,)
