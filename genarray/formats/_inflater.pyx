"""Calls the libdeflate that the package `deflate` has loaded, whose C interface is stable.

The package itself sets libdeflate up anew and takes the GIL back for each block. That stalls a
second thread, and takes a good part of the time for a small tile.
"""

cimport cython

import ctypes

import deflate

ctypedef void* (*Allocate)() noexcept nogil
ctypedef void (*Free)(void* state) noexcept nogil
ctypedef int (*Inflate)(
    void* state, const void* packed, size_t size, void* text, size_t room, size_t* length
) noexcept nogil

_LIBRARY = ctypes.CDLL(deflate._deflate.__file__)


cdef size_t function_named(str name) except 0:
    return ctypes.cast(_LIBRARY[f"libdeflate_{name}"], ctypes.c_void_p).value


cdef Allocate allocate = <Allocate>function_named("alloc_decompressor")
cdef Free free = <Free>function_named("free_decompressor")
cdef Inflate from_gzip = <Inflate>function_named("gzip_decompress")
cdef Inflate from_zlib = <Inflate>function_named("zlib_decompress")


@cython.final
cdef class Inflater:
    def __cinit__(self):
        self.state = allocate()
        if self.state == NULL:
            raise MemoryError

    def __dealloc__(self):
        free(self.state)

    cdef bint gunzip(self, const void* packed, size_t size, void* text, size_t length) noexcept nogil:
        return from_gzip(self.state, packed, size, text, length, NULL) == 0

    cdef Py_ssize_t unzlib(self, const void* packed, size_t size, void* text, size_t room) noexcept nogil:
        cdef size_t length = 0
        return -1 if from_zlib(self.state, packed, size, text, room, &length) else <Py_ssize_t>length
