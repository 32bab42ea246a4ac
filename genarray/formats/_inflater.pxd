cimport cython


@cython.final
cdef class Inflater:
    cdef void* state

    # True if the bytes begin with a sound member, whose text has just that length.
    cdef bint gunzip(self, const void* packed, size_t size, void* text, size_t length) noexcept nogil
    # The length of the text, or -1 if the stream is corrupt or needs more room.
    cdef Py_ssize_t unzlib(self, const void* packed, size_t size, void* text, size_t room) noexcept nogil
