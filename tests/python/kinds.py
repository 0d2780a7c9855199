"""What the cases need of each library of arrays."""

import importlib.util
import os
from ctypes import byref, c_uint64, c_void_p

import numpy

from driver_arrays import Pool, cu

HAS_REAL_GPU = os.environ["RONDO_TEST_DRIVER"] == "gpu"
NARROW_TYPES = ("float16", "float32", "complex64", "int8", "uint8", "int16", "int32")
WIDE_TYPES = ("float64", "complex128", "int64")


def host_type(name):
    if name != "bfloat16":
        return numpy.dtype(name)
    return numpy.dtype(importlib.import_module("ml_dtypes").bfloat16)


class Numpy:
    on_gpu = False
    is_mutable = True
    has_strides = True
    types = (*NARROW_TYPES, *WIDE_TYPES, "uint16", "uint32", "uint64")
    types += ("bfloat16",) if importlib.util.find_spec("ml_dtypes") else ()

    def make(self, values, dtype="float32"):
        return numpy.asarray(values).astype(host_type(dtype))

    def read(self, array):
        return array


class Driver:
    on_gpu = True
    is_mutable = True
    has_strides = False
    types = (*NARROW_TYPES, *WIDE_TYPES, "bfloat16")

    def __init__(self):
        self.pool = Pool()

    def make(self, values, dtype="float32"):
        array = self.pool.zeros(numpy.shape(values), dtype)
        array.write(values)
        return array

    def read(self, array):
        return array.read()

    def write(self, array, values):
        array.write(values)

    def new_stream(self):
        stream = c_void_p()
        cu("StreamCreate", byref(stream), 1)
        return stream.value

    def capture(self, stream, calls):
        graph, executable = c_void_p(), c_void_p()
        cu("StreamBeginCapture_v2", c_void_p(stream), 0)
        try:
            calls()
        finally:
            cu("StreamEndCapture", c_void_p(stream), byref(graph))
        cu("GraphInstantiateWithFlags", byref(executable), graph, c_uint64(0))
        return lambda: cu("GraphLaunch", executable, c_void_p(stream))


class Torch:
    on_gpu = HAS_REAL_GPU
    is_mutable = True
    has_strides = True
    types = (*NARROW_TYPES, *WIDE_TYPES, "bfloat16")

    def __init__(self):
        self.torch = importlib.import_module("torch")
        self.torch.set_num_threads(1)
        self.device = "cuda" if self.on_gpu else "cpu"
        self.make([0])

    def make(self, values, dtype="float32"):
        on_host = self.torch.from_numpy(numpy.array(values)).to(getattr(self.torch, dtype))
        return on_host.to(self.device)

    def read(self, array):
        on_host = array.detach().cpu()
        return (on_host.float() if on_host.dtype == self.torch.bfloat16 else on_host).numpy()

    def write(self, array, values):
        array.copy_(self.torch.from_numpy(values).to(array.dtype))
        self.torch.cuda.synchronize()

    def new_stream(self):
        return self.torch.cuda.Stream()

    def capture(self, stream, calls):
        graph = self.torch.cuda.CUDAGraph()
        with self.torch.cuda.graph(graph, stream=stream):
            calls()

        def replay():
            with self.torch.cuda.stream(stream):
                graph.replay()

        return replay


class Cupy:
    on_gpu = True
    is_mutable = True
    has_strides = True

    def __init__(self):
        self.cupy = importlib.import_module("cupy")
        self.types = (*NARROW_TYPES, *WIDE_TYPES)
        if "bfloat16" in Numpy.types and int(self.cupy.__version__.split(".")[0]) >= 14:
            self.types += ("bfloat16",)
        self.make([0])

    def make(self, values, dtype="float32"):
        return self.cupy.asarray(numpy.asarray(values).astype(host_type(dtype)))

    def read(self, array):
        return array.get()

    def write(self, array, values):
        array.set(values.astype(array.dtype))
        self.cupy.cuda.Device().synchronize()

    def new_stream(self):
        return self.cupy.cuda.Stream(non_blocking=True)

    def capture(self, stream, calls):
        with stream:
            stream.begin_capture()
            try:
                calls()
            finally:
                graph = stream.end_capture()
        return lambda: graph.launch(stream)


class Jax:
    on_gpu = HAS_REAL_GPU
    is_mutable = False
    has_strides = False
    types = (*NARROW_TYPES, "bfloat16")

    def __init__(self):
        self.jax = importlib.import_module("jax")
        self.device = self.jax.devices("cuda" if self.on_gpu else "cpu")[0]

    def make(self, values, dtype="float32"):
        return self.jax.device_put(numpy.asarray(values).astype(host_type(dtype)), self.device)

    def read(self, array):
        return numpy.asarray(array)

    def new_stream(self):
        """JAX does not show its own."""
        return Driver().new_stream()


KINDS = {"numpy": Numpy, "driver": Driver, "torch": Torch, "cupy": Cupy, "jax": Jax}
