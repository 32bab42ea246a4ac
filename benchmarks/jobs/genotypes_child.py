"""Given STORE REGION..., print as JSON each slice's seconds, and the first's positions and sum."""

import json
import sys
import time
import zlib

import genarray

FIELDS = ["DP", "GQ"]


def time_slice(store: str, region: str) -> tuple[float, list[int], list[int]]:
    began = time.perf_counter()
    matrix = genarray.open(store).genotypes(region, fields=FIELDS)
    arrays = [matrix.gt, *(matrix.fields[name] for name in FIELDS)]
    seconds = time.perf_counter() - began
    if any(array.shape[:2] != (len(matrix.pos), len(matrix.samples)) for array in arrays):
        sys.exit(f"the slice of {region} is not sites by samples")
    return seconds, matrix.pos.tolist(), [zlib.crc32(array.tobytes()) for array in arrays]


if __name__ == "__main__":
    store, *regions = sys.argv[1:]
    # This first slice also pays for any imports that genarray defers.
    _, positions, sums = time_slice(store, regions[0])
    print(json.dumps([[time_slice(store, region)[0] for region in regions], positions, str(sums)]))
