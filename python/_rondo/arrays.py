"""The arrays of NumPy, PyTorch, CuPy, JAX and other libraries, as buffers for MPI."""

from __future__ import annotations

import ctypes
import functools
import math
import sys
from dataclasses import dataclass
from typing import Any

from mpi4py import MPI

from _rondo import cuda, dlpack, library

Array = Any

SHORT_FLOATS = {"float16": "FLOAT16", "bfloat16": "BFLOAT16"}
MPI_TYPES = {
    "bool": MPI.C_BOOL,
    "int8": MPI.INT8_T,
    "int16": MPI.INT16_T,
    "int32": MPI.INT32_T,
    "int64": MPI.INT64_T,
    "uint8": MPI.UINT8_T,
    "uint16": MPI.UINT16_T,
    "uint32": MPI.UINT32_T,
    "uint64": MPI.UINT64_T,
    "float32": MPI.FLOAT,
    "float64": MPI.DOUBLE,
    "complex64": MPI.C_FLOAT_COMPLEX,
    "complex128": MPI.C_DOUBLE_COMPLEX,
}


@dataclass
class Buffer:
    array: Array
    owner: object  # The memory stays allocated while this lives.
    address: int
    shape: tuple[int, ...]
    type_name: str
    item_size: int
    gpu: int | None
    is_writable: bool

    @property
    def count(self) -> int:
        return math.prod(self.shape)

    @property
    def end(self) -> int:
        return self.address + self.count * self.item_size

    @property
    def pointer(self) -> ctypes.c_void_p:
        return ctypes.c_void_p(self.address)

    @property
    def datatype(self) -> ctypes.c_void_p:
        return datatype_named(self.type_name)

    def operator(self, op: MPI.Op) -> ctypes.c_void_p:
        """MPI's arithmetic operators and librondo's stand for each other, as the type needs."""
        if not isinstance(op, MPI.Op):
            raise TypeError(f"op must be an operator such as MPI.SUM, not {op!r}")
        for name in ("SUM", "PROD", "MIN", "MAX"):
            standard, own = getattr(MPI, name), library.named_handle(name)
            if op in (standard, own):
                return library.handle_of(own if self.type_name in SHORT_FLOATS else standard)
        return library.handle_of(op)


@functools.cache
def datatype_named(name: str) -> ctypes.c_void_p:
    if name in SHORT_FLOATS:
        return library.handle_of(library.named_handle(SHORT_FLOATS[name]))
    return library.handle_of(MPI_TYPES[name])


def is_a(array: Array, module: str, name: str) -> bool:
    """Imports nothing: a library that is not loaded has made no array."""
    return isinstance(array, getattr(sys.modules.get(module), name, ()))


def is_jax(array: Array) -> bool:
    return is_a(array, "jax", "Array")


def buffer_of(array: Array, stream: int) -> Buffer:
    """If the array is on a GPU, its library makes `stream` wait for the work that it has queued."""
    if is_a(array, "numpy", "ndarray"):
        buffer, is_contiguous = describe_numpy(array), array.flags.c_contiguous
    else:
        buffer, is_contiguous = describe_dlpack(array, stream)
    if buffer.type_name not in MPI_TYPES and buffer.type_name not in SHORT_FLOATS:
        raise TypeError(f"rondo has no datatype for arrays of {buffer.type_name}")
    if not is_contiguous:
        raise ValueError("the array is not contiguous in C's order, and rondo makes no copy")
    return buffer


def describe_numpy(array: Array) -> Buffer:
    """NumPy's DLPack refuses bfloat16 and, before version 2.1, arrays that are read-only."""
    dtype = array.dtype
    name = dtype.name if dtype.isnative else f"byte-swapped {dtype.name}"
    address, writable = array.ctypes.data, array.flags.writeable
    return Buffer(array, array, address, array.shape, name, dtype.itemsize, None, writable)


def stream_to_wait(array: Array, gpu: int | None, stream: int) -> int | None:
    """PyTorch's export is slow to find out that its current stream need not wait for itself."""
    if gpu is None:
        return None
    if not is_a(array, "torch", "Tensor"):
        return stream
    current = sys.modules["torch"].cuda.current_stream(gpu)
    return dlpack.NO_WAIT if cuda.stream_handle(current) == stream else stream


def describe_dlpack(array: Array, stream: int) -> tuple[Buffer, bool]:
    if is_a(array, "jax.core", "Tracer"):
        raise TypeError("rondo cannot be called inside jax.jit or another transformation")
    if not hasattr(array, "__dlpack__"):
        raise TypeError(f"a {type(array).__name__} is not an array that supports DLPack")
    # PyTorch exports no tensor that requires a gradient. The detached one has the same memory.
    source = array.detach() if getattr(array, "requires_grad", False) else array
    gpu = dlpack.gpu_of(source)
    with cuda.using(gpu):
        capsule, tensor, writable = dlpack.export(source, stream_to_wait(source, gpu, stream))
    buffer = Buffer(
        array=array,
        owner=capsule,
        address=tensor.data + tensor.byte_offset,
        shape=tuple(tensor.shape[: tensor.ndim]),
        type_name=tensor.type_name(),
        item_size=tensor.bits // 8,
        gpu=gpu,
        is_writable=writable and not is_jax(array),
    )
    return buffer, tensor.is_contiguous()


def new_like(array: Array, shape: tuple[int, ...]) -> Array:
    """An array of the same library, type and device, which nothing else refers to yet."""
    if is_a(array, "torch", "Tensor"):
        return array.new_empty(shape)
    if is_a(array, "numpy", "ndarray"):
        return sys.modules["numpy"].empty(shape, array.dtype)
    if is_a(array, "cupy", "ndarray"):
        with array.device:
            return sys.modules["cupy"].empty(shape, array.dtype)
    if not hasattr(array, "__array_namespace__"):
        raise TypeError(f"rondo cannot make a {type(array).__name__} for the result; give out")
    return array.__array_namespace__().zeros(shape, dtype=array.dtype, device=array.device)
