"""The little of the CUDA driver that ordering calls needs: contexts, streams and events."""

from __future__ import annotations

import collections
import contextlib
import ctypes
import functools
from collections.abc import Iterator
from ctypes import byref, c_int, c_void_p
from typing import Any

LEGACY_STREAM = 1  # In the driver and in DLPack alike.
NOT_READY = 600
EVENT_WITHOUT_TIMING = 2
RELAXED_CAPTURE_MODE = 2


@functools.cache
def driver() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def check(name: str, result: int) -> None:
    if result != 0:
        text = ctypes.c_char_p()
        driver().cuGetErrorName(result, byref(text))
        raise RuntimeError(f"{name}: {text.value.decode() if text.value else result}")


def call(name: str, *arguments: object) -> None:
    check(name, getattr(driver(), name)(*arguments))


@functools.cache
def primary_context(gpu: int) -> c_void_p:
    device, context = c_int(), c_void_p()
    call("cuDeviceGet", byref(device), gpu)
    call("cuDevicePrimaryCtxRetain", byref(context), device)
    return context


@contextlib.contextmanager
def using(gpu: int | None) -> Iterator[None]:
    """Makes a GPU current, since JAX does not keep one so. None stands for the host."""
    if gpu is None:
        yield
        return
    call("cuCtxPushCurrent_v2", primary_context(gpu))
    try:
        yield
    finally:
        call("cuCtxPopCurrent_v2", byref(c_void_p()))


def current_gpu() -> int:
    device = c_int()
    if driver().cuCtxGetDevice(byref(device)) != 0:
        raise RuntimeError("this thread has no current GPU; choose one, and make an array on it")
    return device.value


def stream_handle(stream: Any) -> int:
    """Of a PyTorch or CuPy stream, of one with the CUDA stream protocol, or the number itself."""
    if hasattr(stream, "__cuda_stream__"):
        handle = stream.__cuda_stream__()[1]
    else:
        handle = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    if not isinstance(handle, int) or handle < 0:
        raise TypeError(f"{stream!r} is not a CUDA stream")
    return int(handle) or LEGACY_STREAM


def synchronize(stream: int) -> None:
    call("cuStreamSynchronize", c_void_p(stream))


def is_capturing(stream: int) -> bool:
    status = c_int()
    call("cuStreamIsCapturing", c_void_p(stream), byref(status))
    return status.value != 0


class Keeper:
    """Keeps objects alive until a stream has passed the work that uses them."""

    def __init__(self, stream: int) -> None:
        self._stream = stream
        self._queued: collections.deque[tuple[c_void_p, object]] = collections.deque()
        self._captured: list[object] = []
        self._spare_events: list[c_void_p] = []

    def keep(self, objects: object) -> None:
        if is_capturing(self._stream):
            self._captured.append(objects)  # The graph may be replayed at any time.
            return
        self.release_passed()
        event = self._spare_events.pop() if self._spare_events else c_void_p()
        if not event:
            call("cuEventCreate", byref(event), EVENT_WITHOUT_TIMING)
        call("cuEventRecord", event, c_void_p(self._stream))
        self._queued.append((event, objects))

    def release_passed(self) -> None:
        # In any other mode, a query would spoil a capture on another stream.
        mode = c_int(RELAXED_CAPTURE_MODE)
        call("cuThreadExchangeStreamCaptureMode", byref(mode))
        try:
            while self._queued:
                result = driver().cuEventQuery(self._queued[0][0])
                if result == NOT_READY:
                    break
                check("cuEventQuery", result)
                self._spare_events.append(self._queued.popleft()[0])
        finally:
            call("cuThreadExchangeStreamCaptureMode", byref(mode))

    def close(self) -> None:
        """The stream must be idle."""
        self.release_passed()
        self._captured.clear()
        while self._spare_events:
            call("cuEventDestroy_v2", self._spare_events.pop())
