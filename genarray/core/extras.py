"""Libraries that only some features need."""

import importlib
from typing import Any

from genarray.core.errors import MissingExtraError


def require(module: str, extra: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f'this needs {module}, which does not load ({error}); pip install "genarray[{extra}]"'
        ) from None
