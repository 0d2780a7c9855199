"""Reads the capsules by which DLPack describes an array."""

from __future__ import annotations

import ctypes
from ctypes import POINTER, c_char_p, c_int32, c_int64, c_uint8, c_uint16, c_uint64, c_void_p
from typing import Any

HOST_DEVICES = (1, 3)  # Pageable and pinned memory.
GPU_DEVICES = (2, 13)  # CUDA's device and managed memory.
TYPE_FAMILIES = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex"}
BOOL_FAMILY = 6
READ_ONLY_FLAG = 1
COPIED_FLAG = 2
NO_WAIT = -1  # In place of a stream.


class Tensor(ctypes.Structure):
    _fields_ = (
        ("data", c_uint64),
        ("device_type", c_int32),
        ("device_id", c_int32),
        ("ndim", c_int32),
        ("family", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    )

    def type_name(self) -> str:
        """NumPy's name for the type of its elements."""
        if self.family == BOOL_FAMILY:
            return "bool"
        if self.family not in TYPE_FAMILIES or self.lanes != 1:
            return f"DLPack's type {self.family} of {self.lanes} x {self.bits} bits"
        return f"{TYPE_FAMILIES[self.family]}{self.bits}"

    def is_contiguous(self) -> bool:
        lengths = self.shape[: self.ndim]
        if not self.strides or 0 in lengths:
            return True
        expected = 1
        for length, stride in zip(reversed(lengths), reversed(self.strides[: self.ndim])):
            if length != 1 and stride != expected:
                return False
            expected *= length
        return True


class VersionedTensor(ctypes.Structure):
    _fields_ = (
        ("version", c_int32 * 2),
        ("manager", c_void_p),
        ("deleter", c_void_p),
        ("flags", c_uint64),
        ("tensor", Tensor),
    )


# With prototypes of their own, since other modules set those in ctypes.pythonapi as they like.
capsule_name = ctypes.PYFUNCTYPE(c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def gpu_of(array: Any) -> int | None:
    """The number of the GPU that the array is on, or None for the host."""
    device_type, number = array.__dlpack_device__()
    if device_type in GPU_DEVICES:
        return int(number)
    if device_type not in HOST_DEVICES:
        raise TypeError(f"the array is on DLPack's device {device_type!r}, not on CUDA or the host")
    return None


def export(array: Any, stream: int | None) -> tuple[object, Tensor, bool]:
    """Makes `stream` wait for the array. Returns a capsule, its tensor, and if that is writable.

    The capsule is never marked as consumed, so it keeps the memory for as long as it lives itself.
    """
    try:
        capsule = array.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:  # It is from before version 1.
        capsule = array.__dlpack__(stream=stream)
    name = capsule_name(capsule)
    address = capsule_pointer(capsule, name)
    if name == b"dltensor":
        return capsule, Tensor.from_address(address), True
    if name != b"dltensor_versioned" or VersionedTensor.from_address(address).version[0] != 1:
        raise TypeError(f"{type(array).__name__} exports an unknown version of DLPack")
    versioned = VersionedTensor.from_address(address)
    return capsule, versioned.tensor, not versioned.flags & (READ_ONLY_FLAG | COPIED_FLAG)
