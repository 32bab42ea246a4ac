"""Compiles the inner loops; everything else is in pyproject.toml."""

import gc
import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

# With the last two, Arm has the same chars and rounds the same floats as x86-64.
FLAGS = ["-g0", "-fwrapv", "-fno-strict-aliasing", "-fsigned-char", "-ffp-contract=off"]


def extension(source: Path, optimisation: str) -> Extension:
    name = ".".join(source.with_suffix("").parts)
    return Extension(name, [str(source)], ["."], extra_compile_args=[optimisation, *FLAGS])


KERNELS = [extension(path, "-O3") for path in sorted(Path("genarray").rglob("*.pyx"))]
# Cython writes this one: its code for memoryviews, which would otherwise be most of each kernel.
RUNTIME = extension(Path("genarray/core/_cython.c"), "-O2")
DIRECTIVES = {
    "language_level": 3,
    # Nothing inspects or pickles a kernel.
    "binding": False,
    "auto_pickle": False,
    # The kernels check their input themselves, where it enters.
    "boundscheck": False,
    "wraparound": False,
    "initializedcheck": False,
    "cdivision": True,
}

# Cython makes many objects and little garbage; looking for it would take a sixth of its time.
gc.set_threshold(200_000)
setup(
    ext_modules=cythonize(
        [RUNTIME, *KERNELS],
        build_dir="build",
        compiler_directives=DIRECTIVES,
        shared_utility_qualified_name=RUNTIME.name,
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
