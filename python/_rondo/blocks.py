"""How a buffer is divided among the peers, checked against its size and put as MPI wants it."""

from __future__ import annotations

import ctypes
import itertools
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Union

from mpi4py import MPI

from _rondo import library
from _rondo.arrays import Buffer

LARGEST_INT = 2**31 - 1


@dataclass(frozen=True)
class Blocks:
    """A block for each peer, as in MPI's v-forms and, with `types`, its w-forms.

    Counts and offsets are in elements. With `types`, counts are in those and offsets in bytes.
    Without offsets, the blocks lie back to back.
    """

    counts: Sequence[int]
    offsets: Sequence[int] | None = None
    types: Sequence[MPI.Datatype] | None = None


Counts = Union[Blocks, Sequence[int]]


def as_int(value: int) -> int:
    """ctypes would cut a larger number short in silence."""
    if not 0 <= operator.index(value) <= LARGEST_INT:
        raise ValueError(f"{value} is not a count or offset that MPI takes: 0 to {LARGEST_INT}")
    return int(value)


def int_array(values: Sequence[int]) -> Any:
    return (ctypes.c_int * len(values))(*map(as_int, values))


def one_share(shape: tuple[int, ...], peers: int) -> tuple[int, ...]:
    """The shape of each of the equal parts into which the first axis is cut."""
    if not shape or shape[0] % peers != 0:
        raise ValueError(f"the first axis of shape {shape} does not divide among {peers} peers")
    return (shape[0] // peers, *shape[1:])


def joined(shape: tuple[int, ...], peers: int) -> tuple[int, ...]:
    """The shape of so many arrays, joined along the first axis."""
    return (peers * shape[0], *shape[1:]) if shape else (peers,)


class Division:
    """Blocks, for a known number of peers and with all offsets filled in."""

    def __init__(self, blocks: Counts, peers: int, allows_types: bool = False) -> None:
        given = blocks if isinstance(blocks, Blocks) else Blocks(blocks)
        for each in (given.counts, given.offsets, given.types):
            if each is not None and len(each) != peers:
                raise ValueError(
                    f"{len(each)} counts, offsets or types are given for {peers} peers"
                )
        if given.types is not None and not allows_types:
            raise ValueError("only alltoall and neighbor_alltoall take a type for each block")
        if given.types is not None and given.offsets is None:
            raise ValueError("blocks with types need offsets")
        self.counts = [as_int(count) for count in given.counts]
        back_to_back = list(itertools.accumulate(self.counts, initial=0))[:-1]
        self.offsets = back_to_back if given.offsets is None else list(map(int, given.offsets))
        self.types = None if given.types is None else list(given.types)

    def length(self, item_size: int) -> int:
        """The elements that a buffer needs to hold all blocks."""
        end = 0
        for peer, (count, offset) in enumerate(zip(self.counts, self.offsets)):
            if count == 0:
                continue
            first, last = offset * item_size, (offset + count) * item_size
            if self.types is not None:
                lower, width = self.types[peer].Get_true_extent()
                reach = (count - 1) * self.types[peer].extent
                first, last = offset + lower + min(reach, 0), offset + lower + width + max(reach, 0)
            if first < 0:
                raise ValueError(f"block {peer} starts before its array")
            end = max(end, last)
        return -(-end // item_size)

    def arguments(self, buffer: Buffer, wide_offsets: bool = False) -> tuple[Any, Any, Any]:
        """The counts, the offsets, and the type or types."""
        needed = self.length(buffer.item_size)
        if needed > buffer.count:
            raise ValueError(f"the blocks need {needed} elements, and the array has {buffer.count}")
        if self.types is None:
            return int_array(self.counts), int_array(self.offsets), buffer.datatype
        wide = (ctypes.c_ssize_t * len(self.offsets))(*self.offsets)
        types = (ctypes.c_void_p * len(self.types))(*map(library.handle_of, self.types))
        return int_array(self.counts), wide if wide_offsets else int_array(self.offsets), types
