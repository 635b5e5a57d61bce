"""Spherical-harmonic transforms and sparse 3-D FFTs, of arrays on the host or on an NVIDIA GPU."""

import math
import operator
from collections.abc import Sequence, Sized
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._errors import InputError
from ._model import MAX_THREADS

__all__ = ["Box", "Plan", "Sphere", "transform_many"]

Precision: TypeAlias = Literal["double", "single"]
Operation: TypeAlias = Literal["direct", "inverse", "direct_winds", "inverse_winds", "gradient", "wind_derivatives"]

# Each one's number in ferrel.h, whether its input is the grid, and the components of its coefficients and of its grid.
_OPERATIONS = {
    "direct": (1, True, 1, 1),
    "inverse": (2, False, 1, 1),
    "direct_winds": (3, True, 2, 2),
    "inverse_winds": (4, False, 2, 2),
    "gradient": (5, False, 1, 2),
    "wind_derivatives": (6, False, 2, 2),
}
_ADJOINT = 64
_MAX_INDEX = 2**31 - 1


def _count(value: int, name: str, least: int = 0, most: int = _MAX_INDEX) -> int:
    if not least <= operator.index(value) <= most:
        raise InputError(f"`{name}` is {value}. Give {least} to {most}")
    return operator.index(value)


def _placement(precision: str, device: str, threads: int | None) -> tuple[str, str, int | None]:
    return precision, device, None if threads is None else _count(threads, "threads", 1, MAX_THREADS)


def _describe(array: Any, name: str, dtype: "np.dtype[Any]") -> tuple[int, int, list[tuple[int, int]], bool]:
    """The array's address, the bytes of a real value, its axes, and whether it is on a GPU."""
    is_on_gpu = hasattr(array, "__cuda_array_interface__")
    if not is_on_gpu and not isinstance(array, np.ndarray):
        raise InputError(f"`{name}` is a {type(array).__name__}. Give a NumPy array, or an array on the GPU")
    # PyTorch conjugates and negates by a flag, which its interface leaves out.
    if any(getattr(array, flag, bool)() for flag in ("is_conj", "is_neg")):
        raise InputError(f"`{name}` is a conjugated or negated view. Call `resolve_conj()` and `resolve_neg()` on it")
    interface = array.__cuda_array_interface__ if is_on_gpu else array.__array_interface__
    (address, is_read_only), shape = interface["data"], tuple(interface["shape"])
    if np.dtype(interface["typestr"]) != dtype:
        raise InputError(f"`{name}` holds {np.dtype(interface['typestr'])}, but the plan needs {dtype}")
    if is_read_only and name == "out":
        raise InputError("`out` is read-only")
    strides = interface.get("strides") or [dtype.itemsize * math.prod(shape[n + 1 :]) for n in range(len(shape))]
    value_bytes = dtype.itemsize // 2 if dtype.kind == "c" else dtype.itemsize
    parts = [(2, value_bytes)] if dtype.kind == "c" else []
    return address, value_bytes, [*zip(shape, strides, strict=True), *parts], is_on_gpu


class Plan:
    """What `Sphere` and `Box` share. An array may have one more axis in front, for a batch of fields.

    An input is anything that NumPy takes, or an array on the plan's GPU, such as CuPy's or PyTorch's.
    The result goes into `out`, which may be on the GPU too, or else into a new NumPy array.
    """

    def __init__(self, core: _core.Plan, precision: str, is_real: bool) -> None:
        self._core = core
        real, complex_ = ("f4", "c8") if precision == "single" else ("f8", "c16")
        self._dtypes = [np.dtype(complex_), np.dtype(real if is_real else complex_)]
        spectral, grid = core.shapes()
        #: The shapes of one field.
        self.spectral_shape = tuple(spectral[:-1])
        self.grid_shape = tuple(grid if is_real else grid[:-1])

    @property
    def device(self) -> str:
        """Where it runs. The name begins with `cpu` or `cuda`."""
        return self._core.device()

    def transform(self, operation: Operation, values: Any, *, out: Any = None, adjoint: bool = False) -> Any:
        """A vector has a first axis of 2: east and north, or vorticity and divergence."""
        return transform_many([self], operation, [values], outs=[out], adjoint=adjoint)[0]

    def direct(self, values: Any, *, out: Any = None, adjoint: bool = False) -> Any:
        """From the grid to coefficients."""
        return self.transform("direct", values, out=out, adjoint=adjoint)

    def inverse(self, values: Any, *, out: Any = None, adjoint: bool = False) -> Any:
        """From coefficients to the grid."""
        return self.transform("inverse", values, out=out, adjoint=adjoint)

    def _arrays(self, values: Any, out: Any, source: int, components: Sequence[int]) -> tuple[Any, Any]:
        """The input and the output. `source` is 0 from coefficients, and 1 from the grid."""
        target, shapes = 1 - source, (self.spectral_shape, self.grid_shape)
        if not hasattr(values, "__cuda_array_interface__"):
            if np.ma.is_masked(values):
                raise InputError("the input has masked values, but a transform needs them all. Call `filled()` on it")
            values = np.asarray(values)
            if not np.can_cast(values.dtype, self._dtypes[source], "same_kind"):
                raise InputError(f"the input holds {values.dtype}, but the plan needs {self._dtypes[source]}")
            values = values.astype(self._dtypes[source], copy=False)
            # A broadcast array repeats its values, which the library takes for a mistake.
            values = values.copy() if 0 in values.strides else values
        before, after = ((2,) * (components[side] - 1) for side in (source, target))
        given = tuple(values.shape)
        batch = given[len(before) : len(given) - len(shapes[source])]
        if len(batch) > 1 or given != before + batch + shapes[source]:
            wanted = ", ".join(map(str, (*before, "[fields]", *shapes[source])))
            raise InputError(f"the input has the shape {given}, but ({wanted}) is needed")
        shape = after + batch + shapes[target]
        if out is not None and tuple(getattr(out, "shape", shape)) != shape:
            raise InputError(f"`out` has the shape {tuple(out.shape)}, but {shape} is needed")
        return values, np.empty(shape, self._dtypes[target]) if out is None else out


class Sphere(Plan):
    """Spherical harmonics with a triangular truncation, on a Gaussian grid.

    `grid` is a name such as "O160" or "F80", or the points of each ring from a pole to the equator.
    """

    def __init__(
        self,
        grid: str | Sequence[int],
        truncation: int,
        *,
        precision: Precision = "double",
        device: str = "auto",
        threads: int | None = None,
    ) -> None:
        if not isinstance(grid, Sized):
            raise InputError(f'`grid` is {grid}. Give a name such as "O160", or the points of each ring')
        grid = grid if isinstance(grid, str) else [_count(length, "grid") for length in grid]
        self.truncation = _count(truncation, "truncation")
        core = _core.Plan.on_sphere(grid, self.truncation, _placement(precision, device, threads))
        super().__init__(core, precision, is_real=True)

    def points(self) -> NDArray[np.float64]:
        """The latitudes and the longitudes in radians, and the quadrature weights, as three rows."""
        return np.frombuffer(self._core.points(), np.float64).reshape(-1, 3).T

    def wavenumbers(self) -> NDArray[np.intp]:
        """The degrees and the orders of the coefficients, as two rows."""
        return np.array(np.triu_indices(self.truncation + 1)[::-1])


class Box(Plan):
    """An FFT between a list of frequencies (x, y, z) and a periodic box of `size` (X, Y, Z).

    A box is indexed [z, y, x]. Without `frequencies` the plan is dense, and its coefficients are in
    the order of `numpy.fft.fftn(box).ravel()`, or if it is real, of `rfftn`.
    """

    def __init__(
        self,
        size: Sequence[int],
        frequencies: ArrayLike | None = None,
        *,
        real: bool = False,
        precision: Precision = "double",
        device: str = "auto",
        threads: int | None = None,
    ) -> None:
        if np.shape(size) != (3,):
            raise InputError(f"`size` is {size}. Give three lengths, with 1 for an axis that the box lacks")
        triplets = None if frequencies is None else np.asarray(frequencies)
        if triplets is not None and (triplets.shape[1:] != (3,) or triplets.dtype.kind not in "iu"):
            raise InputError(f"`frequencies` is {triplets.shape} of {triplets.dtype}. Give (count, 3) integers")
        if triplets is not None and (triplets.astype(np.int32) != triplets).any():
            raise InputError("a frequency is out of range. Give each index from -(N // 2) to N - 1")
        packed = None if triplets is None else triplets.astype(np.int32).tobytes()
        lengths = [_count(length, "size") for length in size]
        super().__init__(_core.Plan.in_box(lengths, real, packed, _placement(precision, device, threads)), precision, real)


def transform_many(
    plans: Sequence[Plan],
    operation: Operation,
    inputs: Sequence[Any],
    *,
    outs: Sequence[Any] | None = None,
    adjoint: bool = False,
) -> list[Any]:
    """Transforms each input with its plan, in turn. If any is wrong, none is transformed."""
    if operation not in _OPERATIONS:
        raise InputError(f"`{operation}` is no operation. Give one of {', '.join(_OPERATIONS)}")
    outs = [None] * len(plans) if outs is None else outs
    if not len(plans) == len(inputs) == len(outs):
        raise InputError("the plans, the inputs and the outputs differ in number")
    number, is_direct, *components = _OPERATIONS[operation]
    source = int(is_direct != bool(adjoint))
    # `arrays` keeps them alive while the library has their addresses.
    arrays, described = [], []
    for place, (plan, values, out) in enumerate(zip(plans, inputs, outs, strict=True), 1):
        try:
            if components != [1, 1] and not isinstance(plan, Sphere):
                raise InputError(f"`{operation}` needs a Sphere. A Box has only `direct` and `inverse`")
            values, out = plan._arrays(values, out, source, components)
            arrays.append((values, out))
            described.append(
                (plan._core, _describe(values, "input", plan._dtypes[source]), _describe(out, "out", plan._dtypes[1 - source]))
            )
        except InputError as error:
            if len(plans) == 1:
                raise
            raise InputError(f"in transform {place} of {len(plans)}: {error}") from None
    _core.Plan.transform(number + (_ADJOINT if adjoint else 0), described)
    return [out for _, out in arrays]
