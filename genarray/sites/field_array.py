"""A numeric field's values, masked where they are missing."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from genarray.core.ragged import Array

_COMPARISONS = "eq", "ne", "lt", "le", "gt", "ge"
_OPERATORS = "add", "sub", "mul", "truediv", "floordiv", "pow"
_STATISTICS = "sum", "prod", "cumsum", "cumprod", "mean", "var", "std", "min", "max", "ptp", "dot"
_QUANTILES: dict[object, Callable[..., Any]] = {
    **dict.fromkeys([np.percentile, np.nanpercentile], np.nanpercentile),
    **dict.fromkeys([np.quantile, np.nanquantile], np.nanquantile),
    **dict.fromkeys([np.median, np.nanmedian], np.nanmedian),
}


class FieldArray(np.ma.MaskedArray[Any, Any]):
    """Statistics and arithmetic skip what is missing. Anything else sees -1 or NaN there.

    In numpy's own masked array `== -1` and `isnan` would find nothing, and `>= 0` everything, so a
    program that looks for missing values in those ways would go silently wrong.
    """

    @classmethod
    def of(cls, values: Array, is_missing: Array) -> "FieldArray":
        return cls(values, is_missing, fill_value=np.nan if values.dtype.kind == "f" else -1)

    def __getitem__(self, key: Any) -> Any:
        found = super().__getitem__(key)
        return self.data[key] if found is np.ma.masked else found

    def __repr__(self) -> str:
        return repr(_ordinary(self))

    @property
    def flat(self) -> Any:
        return self.data.flat

    @flat.setter
    def flat(self, values: Any) -> None:
        self.ravel()[:] = values

    def argsort(self, axis: Any = -1, *arguments: Any, **options: Any) -> Any:
        return super().argsort(axis, *arguments, **self._order | options)

    def sort(self, *arguments: Any, **options: Any) -> Any:
        return super().sort(*arguments, **self._order | options)

    @property
    def _order(self) -> dict[str, Any]:
        """-1 comes first and NaN last. A missing depth must not rank as the highest."""
        return {"endwith": self.dtype.kind == "f"}

    def tolist(self, fill_value: Any = None) -> Any:
        return (self.data if fill_value is None else self.filled(fill_value)).tolist()

    def tofile(self, *arguments: Any, **options: Any) -> Any:
        """For `np.save`."""
        return self.data.tofile(*arguments, **options)

    def __matmul__(self, other: Any) -> Any:
        """On numpy's own masked array, `@` fails unless the result has the mask's shape."""
        return self.filled(0) @ other

    def __rmatmul__(self, other: Any) -> Any:
        return other @ self.filled(0)

    def __array_wrap__(self, result: Any, context: Any = None, return_scalar: bool = False) -> Any:
        if result.dtype == bool or (context and context[0] is np.matmul):
            return np.asarray(result)[()]
        return super().__array_wrap__(result, context, return_scalar)

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        """numpy's versions of these ignore a mask."""
        first, *rest = arguments or [None]
        if function in _QUANTILES and first is self:
            floats = _ordinary(self).astype(np.result_type(self.dtype, np.float32)).filled(np.nan)
            return _QUANTILES[function](floats, *rest, **options)
        if function in (np.average, np.ptp) and first is self:
            return getattr(np.ma, function.__name__)(_ordinary(self), *rest, **options)
        if function is np.histogram and first is self and options.get("weights") is None:
            return np.histogram(self.compressed(), *rest, **options)
        if function is np.concatenate and first is not None and options.get("out") is None:
            values = np.concatenate([*map(np.asarray, first)], *rest, **options)
            axis = rest[0] if rest else options.get("axis", 0)
            return self.of(values, np.concatenate([*map(np.ma.getmaskarray, first)], axis))
        return super().__array_function__(function, types, arguments, options)


def _ordinary(values: Any) -> Any:
    return values.view(np.ma.MaskedArray) if isinstance(values, FieldArray) else values


def _comparison(name: str) -> Callable[..., Any]:
    def compare(self: FieldArray, other: Any) -> Any:
        return getattr(operator, name)(
            self.data, other.data if type(other) is FieldArray else other
        )

    return compare


def _calculation(name: str) -> Callable[..., Any]:
    """Its result is an ordinary masked array, since what lies under that mask means nothing."""

    def calculate(self: FieldArray, *arguments: Any, **options: Any) -> Any:
        if options.keys() & {"where", "initial"}:  # which a masked array's methods do not take
            options["where"] = options.get("where", True) & ~np.ma.getmaskarray(self)
            return getattr(self.data, name)(*arguments, **options)
        return getattr(_ordinary(self), name)(*map(_ordinary, arguments), **options)

    return calculate


for _name in _COMPARISONS:
    setattr(FieldArray, f"__{_name}__", _comparison(_name))
for _name in (*_STATISTICS, *(f"__{side}{each}__" for each in _OPERATORS for side in ("", "r"))):
    setattr(FieldArray, _name, _calculation(_name))
