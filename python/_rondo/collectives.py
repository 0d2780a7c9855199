"""Turns the arrays of each collective into the arguments of MPI's function, in any form."""

from __future__ import annotations

import abc
import ctypes
import math
import operator
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from mpi4py import MPI

from _rondo import arrays
from _rondo.arrays import Array, Buffer
from _rondo.blocks import Counts, Division, as_int, joined, one_share

Result = TypeVar("Result")

IN_PLACE = ctypes.c_void_p(int(MPI.IN_PLACE))
TOPOLOGIES = {MPI.CART: MPI.Cartcomm, MPI.GRAPH: MPI.Graphcomm, MPI.DIST_GRAPH: MPI.Distgraphcomm}


@dataclass
class Call:
    name: str  # As in MPI_Allreduce.
    arguments: tuple[Any, ...]  # Those before the communicator.
    source: Buffer | None = None
    result: Buffer | None = None

    def gpu(self) -> int | None:
        buffers = (self.source, self.result)
        return next((each.gpu for each in buffers if each and each.gpu is not None), None)

    def array(self) -> Array:
        return self.result.array if self.result else None


def is_in_place(part: Buffer, whole: Buffer, offset: int | None = 0) -> bool:
    """Whether `part` lies `offset` elements into `whole`. No other overlap is allowed."""
    if max(part.address, whole.address) >= min(part.end, whole.end):
        return False
    if offset is None or part.address != whole.address + offset * whole.item_size:
        raise ValueError("array and out overlap, and not as this collective does in place")
    return True


def send_pointer(source: Buffer, result: Buffer, offset: int | None = 0) -> ctypes.c_void_p:
    return IN_PLACE if is_in_place(source, result, offset) else source.pointer


class Collectives(abc.ABC, Generic[Result]):
    """Each collective reads `array`, and writes `out` or else a new array of the same kind.

    Equal blocks are joined and cut along the first axis. With `counts`, arrays are taken as flat.
    """

    def __init__(self, comm: MPI.Comm) -> None:
        if not isinstance(comm, MPI.Comm) or comm == MPI.COMM_NULL:
            raise TypeError(f"{comm!r} is not a valid mpi4py communicator")
        self.rank: int = comm.Get_rank()
        self.size: int = comm.Get_size()
        self._is_inter: bool = comm.Is_inter()
        self._peers: int = MPI.Intercomm(comm).Get_remote_size() if self._is_inter else self.size
        topology = None if self._is_inter else TOPOLOGIES.get(comm.Get_topology())
        self._degrees: tuple[int, int] | None = topology(comm).degrees if topology else None

    @abc.abstractmethod
    def _buffer(self, array: Array) -> Buffer:
        """Describes the array, and orders the call after the work that is queued for it."""

    @abc.abstractmethod
    def _run(self, call: Call) -> Result: ...

    def barrier(self) -> Result:
        return self._run(Call("Barrier", ()))

    def bcast(self, array: Array, root: int = 0) -> Result:
        """Overwrites `array` with the root's. In place of a JAX array there is a new one."""
        is_root, is_leaf = self._roles(root)
        buffer = self._buffer(array)
        if is_leaf:
            buffer = self._output(None if arrays.is_jax(array) else array, buffer, buffer.shape)
        arguments = (buffer.pointer, as_int(buffer.count), buffer.datatype, int(root))
        return self._run(Call("Bcast", arguments, None, buffer if is_root or is_leaf else None))

    def allreduce(self, array: Array, out: Array = None, op: MPI.Op = MPI.SUM) -> Result:
        return self._reduce("Allreduce", array, out, op)

    def scan(self, array: Array, out: Array = None, op: MPI.Op = MPI.SUM) -> Result:
        return self._reduce("Scan", array, out, op)

    def exscan(self, array: Array, out: Array = None, op: MPI.Op = MPI.SUM) -> Result:
        """Rank 0's result is undefined."""
        return self._reduce("Exscan", array, out, op)

    def reduce(
        self, array: Array, out: Array = None, op: MPI.Op = MPI.SUM, root: int = 0
    ) -> Result:
        """The result is None except on the root."""
        if self._roles(root)[0]:
            return self._reduce("Reduce", array, out, op, int(root))
        source = self._buffer(array)
        what = (as_int(source.count), source.datatype, source.operator(op))
        return self._run(Call("Reduce", (source.pointer, None, *what, int(root)), source))

    def reduce_scatter(
        self, array: Array, out: Array = None, op: MPI.Op = MPI.SUM, counts: Counts | None = None
    ) -> Result:
        source = self._buffer(array)
        if counts is None:
            result = self._output(out, source, one_share(source.shape, self.size))
            name, sizes = "Reduce_scatter_block", as_int(result.count)
        else:
            blocks = Division(counts, self.size)
            if blocks.offsets != Division(blocks.counts, self.size).offsets:
                raise ValueError("the blocks of reduce_scatter must lie back to back")
            result = self._output(out, source, (blocks.counts[self.rank],))
            name, sizes = "Reduce_scatter", blocks.arguments(source)[0]
        buffers = (send_pointer(source, result), result.pointer)
        arguments = (*buffers, sizes, source.datatype, source.operator(op))
        return self._run(Call(name, arguments, source, result))

    def allgather(self, array: Array, out: Array = None, counts: Counts | None = None) -> Result:
        return self._gather("Allgather", array, out, counts, self._peers)

    def gather(
        self, array: Array, out: Array = None, root: int = 0, counts: Counts | None = None
    ) -> Result:
        """The result is None except on the root. All ranks give `counts`, or none does."""
        if self._roles(root)[0]:
            return self._gather("Gather", array, out, counts, self._peers, int(root))
        source = self._buffer(array)
        sent = (source.pointer, as_int(source.count), source.datatype)
        name, unused = ("Gather", (0,)) if counts is None else ("Gatherv", (None, None))
        return self._run(Call(name, (*sent, None, *unused, source.datatype, int(root)), source))

    def scatter(
        self, array: Array, out: Array = None, root: int = 0, counts: Counts | None = None
    ) -> Result:
        """Except on the root, `array` only lends its shape and kind, and may be None with `out`."""
        is_root, is_leaf = self._roles(root)
        if is_root:
            return self._scatter_from_here(array, out, int(root), counts)
        model = self._buffer(out if array is None else array)
        result = None
        if is_leaf and counts is not None:
            result = self._output(out, model, (Division(counts, self.size).counts[self.rank],))
        elif is_leaf:
            shape = model.shape if array is None else one_share(model.shape, self.size)
            result = self._output(out, model, shape)
        received = (result.pointer, as_int(result.count)) if result else (None, 0)
        name, unused = ("Scatter", (0,)) if counts is None else ("Scatterv", (None, None))
        arguments = (None, *unused, model.datatype, *received, model.datatype, int(root))
        return self._run(Call(name, arguments, None, result))

    def alltoall(
        self,
        array: Array,
        out: Array = None,
        send_counts: Counts | None = None,
        receive_counts: Counts | None = None,
    ) -> Result:
        peers = (self._peers, self._peers)
        return self._exchange("Alltoall", array, out, send_counts, receive_counts, peers)

    def neighbor_allgather(
        self, array: Array, out: Array = None, counts: Counts | None = None
    ) -> Result:
        return self._gather("Neighbor_allgather", array, out, counts, self._neighbors()[0])

    def neighbor_alltoall(
        self,
        array: Array,
        out: Array = None,
        send_counts: Counts | None = None,
        receive_counts: Counts | None = None,
    ) -> Result:
        peers = self._neighbors()
        return self._exchange("Neighbor_alltoall", array, out, send_counts, receive_counts, peers)

    def _roles(self, root: int) -> tuple[bool, bool]:
        """Whether this rank is the root, and whether it is one that the root deals with."""
        if self._is_inter and root in (MPI.ROOT, MPI.PROC_NULL):
            return root == MPI.ROOT, False
        if not 0 <= operator.index(root) < self._peers:
            raise ValueError(f"there is no root {root} among {self._peers} ranks")
        is_root = root == self.rank and not self._is_inter
        return is_root, not is_root

    def _neighbors(self) -> tuple[int, int]:
        """The numbers of sources and of destinations."""
        if self._degrees is None:
            raise ValueError("a neighbourhood collective needs a communicator with a topology")
        return self._degrees

    def _output(
        self, out: Array, source: Buffer, shape: tuple[int, ...], may_be_longer: bool = False
    ) -> Buffer:
        if out is None:
            # Even JAX's may be written, since nothing has seen it yet.
            return self._buffer(arrays.new_like(source.array, shape))
        if arrays.is_jax(out):
            raise ValueError("JAX arrays are immutable: leave out `out`, and use the new array")
        result = source if out is source.array else self._buffer(out)
        if not result.is_writable:
            raise ValueError("the array for the result is read-only")
        if result.type_name != source.type_name:
            raise TypeError(f"array is of {source.type_name}, and out of {result.type_name}")
        needed = math.prod(shape)
        if result.count < needed or (result.count > needed and not may_be_longer):
            raise ValueError(f"the result has {needed} elements, and out has {result.count}")
        return result

    def _reduce(self, name: str, array: Array, out: Array, op: MPI.Op, *root: int) -> Result:
        source = self._buffer(array)
        result = self._output(out, source, source.shape)
        buffers = (send_pointer(source, result), result.pointer)
        what = (as_int(source.count), source.datatype, source.operator(op))
        return self._run(Call(name, (*buffers, *what, *root), source, result))

    def _gather(
        self, name: str, array: Array, out: Array, counts: Counts | None, peers: int, *root: int
    ) -> Result:
        source = self._buffer(array)
        count = as_int(source.count)
        has_own_block = not self._is_inter and not name.startswith("Neighbor")
        received: tuple[Any, ...]
        if counts is None:
            result = self._output(out, source, joined(source.shape, peers))
            offset = self.rank * count if has_own_block else None
            received = (count, source.datatype)
        else:
            blocks = Division(counts, peers)
            if has_own_block and blocks.counts[self.rank] != count:
                raise ValueError(f"array has {count} elements, which is not this rank's count")
            length = blocks.length(source.item_size)
            result = self._output(out, source, (length,), may_be_longer=True)
            offset = blocks.offsets[self.rank] if has_own_block else None
            name, received = name + "v", blocks.arguments(result)
        sent = (send_pointer(source, result, offset), count, source.datatype)
        return self._run(Call(name, (*sent, result.pointer, *received, *root), source, result))

    def _scatter_from_here(
        self, array: Array, out: Array, root: int, counts: Counts | None
    ) -> Result:
        source = self._buffer(array)
        own = 0 if self._is_inter else self.rank  # The root of an intercommunicator keeps no block.
        sent: tuple[Any, ...]
        if counts is None:
            shape = one_share(source.shape, self._peers)
            name, sent = "Scatter", (as_int(math.prod(shape)), source.datatype)
            offset = own * math.prod(shape)
        else:
            blocks = Division(counts, self._peers)
            name, sent = "Scatterv", blocks.arguments(source)
            shape, offset = (blocks.counts[own],), blocks.offsets[own]
        result = None if self._is_inter else self._output(out, source, shape)
        pointer = None
        if result is not None:
            pointer = IN_PLACE if is_in_place(result, source, offset) else result.pointer
        arguments = (source.pointer, *sent, pointer, math.prod(shape), source.datatype, root)
        return self._run(Call(name, arguments, source, result))

    def _exchange(
        self,
        name: str,
        array: Array,
        out: Array,
        send_counts: Counts | None,
        receive_counts: Counts | None,
        peers: tuple[int, int],
    ) -> Result:
        sources, destinations = peers
        on_grid = name.startswith("Neighbor")
        allows_in_place = not on_grid
        source = self._buffer(array)
        sent: tuple[Any, ...]
        received: tuple[Any, ...]
        if send_counts is None and receive_counts is None:
            # A rank that sends to nobody shows the shape of a block by its whole array.
            block = one_share(source.shape, destinations) if destinations else source.shape
            result = self._output(out, source, joined(block, sources))
            sent = received = (as_int(math.prod(block)), source.datatype)
        elif send_counts is None or receive_counts is None:
            raise ValueError("send_counts and receive_counts go together")
        else:
            outgoing = Division(send_counts, destinations, allows_types=True)
            incoming = Division(receive_counts, sources, allows_types=True)
            if (outgoing.types is None) != (incoming.types is None):
                raise ValueError("the blocks of both sides have types, or those of neither")
            length = incoming.length(source.item_size)
            result = self._output(out, source, (length,), may_be_longer=True)
            sent, received = (
                outgoing.arguments(source, on_grid),
                incoming.arguments(result, on_grid),
            )
            name += "v" if outgoing.types is None else "w"
            allows_in_place = allows_in_place and vars(outgoing) == vars(incoming)
        pointer = send_pointer(source, result, 0 if allows_in_place else None)
        return self._run(Call(name, (pointer, *sent, result.pointer, *received), source, result))
