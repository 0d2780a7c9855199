"""librondo and MPI's C functions, called through ctypes with mpi4py's handles."""

from __future__ import annotations

import ctypes
import functools
from pathlib import Path
from typing import Any

# Loading this first makes librondo use the same MPI library as mpi4py.
from mpi4py import MPI

SONAME = "librondo.so.0"

# The name of each handle in the module rondo, with its class and the function that returns it.
HANDLES = {
    "FLOAT16": (MPI.Datatype, "Rondo_Float16"),
    "BFLOAT16": (MPI.Datatype, "Rondo_Bfloat16"),
    "SUM": (MPI.Op, "Rondo_Sum"),
    "PROD": (MPI.Op, "Rondo_Prod"),
    "MIN": (MPI.Op, "Rondo_Min"),
    "MAX": (MPI.Op, "Rondo_Max"),
}


@functools.cache
def load() -> ctypes.CDLL:
    """Tries the folders that `make install` wrote down, and then the loader's own path."""
    here = Path(__file__).resolve().parent
    listing = here / "library-folders"
    folders = listing.read_text().splitlines() if listing.exists() else []
    paths = (here / folder / SONAME for folder in folders)
    try:
        return ctypes.CDLL(next((str(path) for path in paths if path.exists()), SONAME))
    except OSError as error:
        raise OSError(f"rondo cannot load librondo: {error}") from None


def function(name: str) -> Any:
    """One of librondo's, or of the MPI library behind it."""
    if not MPI.Is_initialized() or MPI.Is_finalized():
        raise RuntimeError("rondo works only between MPI_Init and MPI_Finalize")
    return getattr(load(), name)


def call(name: str, *arguments: object) -> None:
    code = function(name)(*arguments)
    if code != MPI.SUCCESS:
        raise MPI.Exception(code)


def handle_of(wrapper: Any) -> ctypes.c_void_p:
    """The C handle inside an mpi4py object. All of Open MPI's are pointers."""
    return ctypes.c_void_p(MPI._handleof(wrapper))


def address_of(wrapper: Any) -> ctypes.c_void_p:
    """Where a C function can store a handle, for the mpi4py object to stand for it."""
    return ctypes.c_void_p(MPI._addressof(wrapper))


@functools.cache
def named_handle(name: str) -> Any:
    kind, function_name = HANDLES[name]
    getter = function(function_name)
    getter.restype = ctypes.c_void_p
    wrapper = kind()
    ctypes.c_void_p.from_address(MPI._addressof(wrapper)).value = getter()
    return wrapper
