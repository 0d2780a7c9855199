"""Rondo's MPI_T counters, for which mpi4py has no interface."""

import ctypes
from ctypes import byref, c_int, c_void_p

from mpi4py import MPI

COUNTER_CLASS = 6


class Counters:
    def __init__(self):
        self.mpi = ctypes.CDLL(MPI.__file__)
        self.session = c_void_p()
        assert self.mpi.MPI_T_init_thread(MPI.Query_thread(), byref(c_int())) == 0
        assert self.mpi.MPI_T_pvar_session_create(byref(self.session)) == 0
        self.handles = {}
        for name in ("calls_kernel", "calls_enqueued"):
            index, handle = c_int(), c_void_p()
            full_name = f"coll_rondo_{name}".encode()
            if self.mpi.MPI_T_pvar_get_index(full_name, COUNTER_CLASS, byref(index)) == 0:
                allocate = self.mpi.MPI_T_pvar_handle_alloc
                assert allocate(self.session, index, None, byref(handle), byref(c_int())) == 0
                self.handles[name] = handle

    def read(self, name):
        value = ctypes.c_uint64()
        assert self.mpi.MPI_T_pvar_read(self.session, self.handles[name], byref(value)) == 0
        return value.value

    def close(self):
        self.mpi.MPI_T_pvar_session_free(byref(self.session))
        self.mpi.MPI_T_finalize()
