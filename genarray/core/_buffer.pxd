# A growing array of bytes that needs no GIL.

from cpython.bytearray cimport PyByteArray_FromStringAndSize
from cpython.module cimport PyImport_AddModule
from libc.stdint cimport int64_t
from libc.stdlib cimport free, realloc
from libc.string cimport memcpy, memset

cdef struct Buffer:
    char* data
    size_t size
    size_t capacity


cdef inline char* extend(Buffer* buffer, size_t count) except NULL nogil:
    """Add `count` bytes, not yet filled, and return where they begin."""
    cdef size_t needed = buffer.size + count
    cdef char* data
    if needed >= buffer.capacity:
        data = <char*>realloc(buffer.data, 2 * needed + 256)
        if data == NULL:
            with gil:
                raise MemoryError
        buffer.data = data
        buffer.capacity = 2 * needed + 256
    buffer.size = needed
    return buffer.data + needed - count


cdef inline int append(Buffer* buffer, const void* source, size_t count) except -1 nogil:
    memcpy(extend(buffer, count), source, count)
    return 0


cdef inline int append_int64(Buffer* buffer, int64_t value) except -1 nogil:
    return append(buffer, &value, sizeof(value))


cdef inline int pad_with_zeros(Buffer* buffer, size_t size) except -1 nogil:
    cdef size_t count = size - buffer.size
    if size > buffer.size:
        memset(extend(buffer, count), 0, count)
    return 0


cdef inline void release(Buffer* buffer) noexcept nogil:
    free(buffer.data)
    memset(buffer, 0, sizeof(Buffer))


cdef inline object drain(Buffer* buffer, object dtype):
    """Move the buffer's content into an array. numpy must have been imported."""
    content = PyByteArray_FromStringAndSize(buffer.data, buffer.size)
    array = (<object>PyImport_AddModule("numpy")).frombuffer(content, dtype)
    release(buffer)
    return array


cdef inline object drain_offsets(Buffer* lengths, size_t count):
    """Turn int64 lengths, of which trailing zeros may be left out, into offsets."""
    cdef int64_t total = 0
    cdef size_t i
    pad_with_zeros(lengths, (count + 1) * sizeof(int64_t))
    cdef int64_t* values = <int64_t*>lengths.data
    for i in range(count + 1):
        values[i], total = total, total + values[i]
    return drain(lengths, "i8")
