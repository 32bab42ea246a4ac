"""A columnar store for the variant calls of a cohort.

The names in `__all__` are the public API. The submodules are not, and may change.
"""

import lazy_loader

# Imported on first use, so that each command pays only for the libraries that it needs.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
