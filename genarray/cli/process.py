"""Settings for the whole process, which a command may change but a library should not."""

import atexit
import ctypes
import gc
import os
import sys

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


class _WithoutPandas:
    """No command uses it, but Arrow would spend a third of a second importing it if it could."""

    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name=name)


def tune_process() -> None:
    # Nothing here multiplies matrices, and numpy would start a thread for each core in every rank.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    sys.meta_path.insert(0, _WithoutPandas())
    # Imports make many objects and hardly any garbage.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # Each segment or step reuses the last one's memory; fresh pages would take a tenth of the time.
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_TRIM_THRESHOLD, 2**30)
        mallopt(_M_MMAP_THRESHOLD, 2**30)
        mallopt(_M_ARENA_MAX, 1)
