"""MPI's collectives on the arrays of PyTorch, CuPy, JAX and NumPy, for programs that use mpi4py.

No array is copied, half and bfloat16 work on any Open MPI, and calls can be queued on a CUDA
stream or captured in a graph. The manual is docs/python.md.
"""

from __future__ import annotations

import ctypes
from typing import Any, ClassVar

from mpi4py import MPI

from _rondo import arrays, cuda, library
from _rondo.arrays import Array, Buffer
from _rondo.blocks import Blocks
from _rondo.collectives import Call, Collectives, Result

__all__ = ["Blocks", "Comm", "NonblockingComm", "Request", "StreamComm"]

# These exist only once MPI is initialised, so __getattr__ makes each when it is first used.
FLOAT16: MPI.Datatype
BFLOAT16: MPI.Datatype
SUM: MPI.Op
PROD: MPI.Op
MIN: MPI.Op
MAX: MPI.Op


def __getattr__(name: str) -> Any:
    if name not in library.HANDLES:
        raise AttributeError(f"module 'rondo' has no attribute '{name}'")
    return library.named_handle(name)


class _Wrapper(Collectives[Result]):
    """Collectives that are MPI's own calls on the program's communicator."""

    def __init__(self, comm: MPI.Comm) -> None:
        super().__init__(comm)
        self._comm = comm

    def _buffer(self, array: Array) -> Buffer:
        return arrays.buffer_of(array, cuda.LEGACY_STREAM)

    def _call_when_ready(self, function: str, call: Call, *request: object) -> None:
        """Waits for the arrays here, because only Rondo would do so inside the call."""
        gpu = call.gpu()
        with cuda.using(gpu):
            if gpu is not None:
                cuda.synchronize(cuda.LEGACY_STREAM)
            library.call(function, *call.arguments, library.handle_of(self._comm), *request)


class Comm(_Wrapper[Array]):
    """Blocking collectives on an mpi4py communicator. Each returns its result."""

    def _run(self, call: Call) -> Array:
        self._call_when_ready(f"MPI_{call.name}", call)
        return call.array()


class Request:
    """A nonblocking collective under way. It keeps its arrays alive until it is complete."""

    # MPI goes on writing to the arrays even if the program drops the request.
    _incomplete: ClassVar[set[Request]] = set()

    def __init__(self, request: MPI.Request, call: Call) -> None:
        self._request = request
        self._call: Call | None = call
        self._result = call.array()
        self._incomplete.add(self)

    def test(self) -> bool:
        """Whether it is complete, so that wait() would return at once."""
        if not self._request.Test():
            return False
        self._release()
        return True

    def wait(self) -> Array:
        """Returns the result."""
        self._request.Wait()
        self._release()
        return self._result

    def _release(self) -> None:
        self._call = None
        self._incomplete.discard(self)


class NonblockingComm(_Wrapper[Request]):
    """Nonblocking collectives on an mpi4py communicator. Each returns a Request."""

    def _run(self, call: Call) -> Request:
        request = MPI.Request()
        self._call_when_ready(f"MPI_I{call.name.lower()}", call, library.address_of(request))
        return Request(request, call)


class StreamComm(Collectives[Array]):
    """Collectives that are queued on a CUDA stream of the current GPU.

    Each returns the array that holds its result once the stream has reached that point. Making
    one and freeing it are collective.
    """

    # The GPU may use the arrays even if the program drops the communicator.
    _unfreed: ClassVar[set[StreamComm]] = set()

    def __init__(self, comm: MPI.Comm, stream: Any) -> None:
        super().__init__(comm)
        self.stream = stream
        self._handle = cuda.stream_handle(stream)
        self._gpu = cuda.current_gpu()
        self._keeper = cuda.Keeper(self._handle)
        self._mpix_stream = self._create_mpix_stream()
        self._comm = MPI.Comm()
        library.call(
            "MPIX_Stream_comm_create",
            library.handle_of(comm),
            self._mpix_stream,
            library.address_of(self._comm),
        )
        flag = ctypes.c_int()
        library.call("Rondo_Comm_can_capture", library.handle_of(self._comm), ctypes.byref(flag))
        # If not, each call waits for the stream and for its peers.
        self.can_capture = bool(flag.value)
        self._unfreed.add(self)

    def synchronize(self) -> None:
        """Waits for the stream, and lets go of the arrays of the calls that were queued."""
        with cuda.using(self._gpu):
            cuda.synchronize(self._handle)
            self._keeper.release_passed()

    def free(self) -> None:
        """Waits for the stream. No graph with this communicator's calls may run afterwards."""
        if self not in self._unfreed:
            return
        with cuda.using(self._gpu):
            cuda.synchronize(self._handle)
            self._comm.Free()
            library.call("MPIX_Stream_free", ctypes.byref(self._mpix_stream))
            self._keeper.close()
        self._unfreed.remove(self)

    def __enter__(self) -> StreamComm:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *details: object) -> None:
        # After an error the peers may never arrive, and waiting for them would hide its message.
        if error_type is None:
            self.free()

    def _create_mpix_stream(self) -> ctypes.c_void_p:
        created, handle = ctypes.c_void_p(), ctypes.c_void_p(self._handle)
        info = MPI.Info.Create()
        try:
            info.Set("type", "cudaStream_t")
            value = (ctypes.byref(handle), ctypes.sizeof(handle))
            library.call("MPIX_Info_set_hex", library.handle_of(info), b"value", *value)
            library.call("MPIX_Stream_create", library.handle_of(info), ctypes.byref(created))
        finally:
            info.Free()
        return created

    def _buffer(self, array: Array) -> Buffer:
        buffer = arrays.buffer_of(array, self._handle)
        if buffer.gpu != self._gpu:
            place = "the host" if buffer.gpu is None else f"GPU {buffer.gpu}"
            raise ValueError(f"the array is on {place}, and the stream on GPU {self._gpu}")
        return buffer

    def _run(self, call: Call) -> Array:
        if self not in self._unfreed:
            raise ValueError("the communicator has been freed")
        function = f"MPIX_{call.name}_enqueue"
        # JAX's own streams cannot be told to wait for this one.
        must_wait = arrays.is_jax(call.array())
        with cuda.using(self._gpu):
            if (must_wait or not self.can_capture) and cuda.is_capturing(self._handle):
                raise RuntimeError(
                    "a call with a JAX result cannot be captured"
                    if must_wait
                    else "capturing calls needs Rondo, one node, and MPS if ranks share a GPU"
                )
            library.call(function, *call.arguments, library.handle_of(self._comm))
            self._keeper.keep(call)
        if must_wait:
            self.synchronize()
        return call.array()
