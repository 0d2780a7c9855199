"""The least of a GPU array library, made straight on the driver, so that the simulated one serves.

It shares no declaration with the module: a capsule's bytes are packed as dlpack.h lays them out.
"""

import ctypes
import math
import struct
from ctypes import byref, c_size_t, c_uint64, c_void_p

import numpy

POOL_BYTES = 16 << 20
FAMILIES = {"int": 0, "uint": 1, "float": 2, "bfloat": 4, "complex": 5, "bool": 6}

new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, ctypes.c_char_p, c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)


def cu(name, *arguments):
    result = getattr(ctypes.CDLL("libcuda.so.1"), f"cu{name}")(*arguments)
    assert result == 0, f"cu{name} returned {result}"


def stored_as(dtype):
    return numpy.dtype("uint16" if dtype == "bfloat16" else dtype)


class Pool:
    def __init__(self):
        context, self.start = c_void_p(), c_uint64()
        cu("Init", 0)
        cu("DevicePrimaryCtxRetain", byref(context), 0)
        cu("CtxSetCurrent", context)
        cu("MemAlloc_v2", byref(self.start), c_size_t(POOL_BYTES))
        self.used = 0

    def zeros(self, shape, dtype, device=0):
        array = DriverArray(self, self.used, shape, dtype)
        self.used += (math.prod(shape) * stored_as(dtype).itemsize // 256 + 1) * 256
        assert self.used <= POOL_BYTES
        array.write(numpy.zeros(shape))
        return array


class DriverArray:
    device = 0

    def __init__(self, pool, offset, shape, dtype):
        self.pool, self.offset, self.shape, self.dtype = pool, offset, tuple(shape), dtype
        self.address = c_uint64(pool.start.value + offset)
        self.streams = []  # Those that consumers have asked it to order.
        self.exports = []

    def __getitem__(self, part):
        offset = self.offset + part.start * stored_as(self.dtype).itemsize
        return DriverArray(self.pool, offset, (part.stop - part.start,), self.dtype)

    def write(self, values):
        if self.dtype == "bfloat16":
            values = numpy.asarray(values, "float32").view("uint32") >> 16
        data = numpy.asarray(values).astype(stored_as(self.dtype)).tobytes()
        if data:
            cu("MemcpyHtoD_v2", self.address, data, c_size_t(len(data)))
            cu("StreamSynchronize", None)

    def read(self):
        data = numpy.empty(self.shape, stored_as(self.dtype))
        if data.size:
            cu("MemcpyDtoH_v2", c_void_p(data.ctypes.data), self.address, c_size_t(data.nbytes))
        if self.dtype == "bfloat16":
            return (data.reshape(-1).astype("uint32") << 16).view("float32").reshape(self.shape)
        return data

    def __array_namespace__(self):
        return self.pool

    def __dlpack_device__(self):
        return 2, 0

    def __dlpack__(self, stream):
        self.streams.append(stream)
        shape = (ctypes.c_int64 * len(self.shape))(*self.shape)
        element = (FAMILIES[self.dtype.rstrip("0123456789")], 8 * stored_as(self.dtype).itemsize, 1)
        place = (self.pool.start.value, 2, 0, len(self.shape))
        fields = (*place, *element, ctypes.addressof(shape), 0, self.offset, 0, 0)
        tensor = ctypes.create_string_buffer(struct.pack("PiiiBBHPPQPP", *fields))
        self.exports.append((shape, tensor))
        return new_capsule(tensor, b"dltensor", None)
