from libc.stdint cimport int32_t, int64_t

# One sample's stored run of reference blocks.
cdef struct Run:
    int64_t column, stop
    int64_t first, last  # its blocks' half-open places in the planes of values
    int64_t low, high, floor  # a block counts if it overlaps low to high, and starts from floor on
    int32_t callset
    int32_t first_shape  # where its segment's shapes begin

cdef struct Block:
    int64_t column, stop
    int64_t place  # in the planes of values
    int32_t callset, shape
