"""Checks of plain arguments, so that a slip gives an InputError that names the argument."""

from math import isfinite, isnan
from numbers import Real
from typing import Any

import numpy as np

from rbitlab.aliases import Array, Progress, Rng
from rbitlab.errors import InputError, require


def is_number(value: Any) -> bool:
    """Whether it is one real number that a float can hold. Infinity is, and NaN is not."""
    try:
        return isinstance(value, Real) and not isnan(value)
    except OverflowError:
        return False


def require_count(name: str, value: Any, least: int = 1, most: int = 2_000_000) -> None:
    require(
        isinstance(value, int | np.integer) and least <= value <= most,
        f"{name} must be a whole number from {least} to {most:,}, not {value!r}.",
    )


def require_numbers(**values: Any) -> None:
    for name, value in values.items():
        require(is_number(value), f"{name} must be a number, not {value!r}.")


def require_seconds(**values: Any) -> None:
    for name, value in values.items():
        require(
            is_number(value) and isfinite(value),
            f"{name} must be a number of seconds, such as 3600 for an hour, not {value!r}.",
        )


def require_flags(**values: Any) -> None:
    for name, value in values.items():
        require(
            isinstance(value, Real | np.bool_) and value in (0, 1),
            f"{name} must be True or False, not {value!r}.",
        )


def require_level(level: Any) -> None:
    require(
        is_number(level) and 0 < level < 1,
        f"level must lie between 0 and 1, such as 0.95, not {level!r}.",
    )


def require_progress(progress: Progress) -> None:
    require(
        progress is None or callable(progress),
        "progress must be a function that takes the share of the work done, or None.",
    )


def as_numbers(values: Any, message: str) -> Array:
    """`values` as an array of floats, or an InputError with this message."""
    try:
        given = np.asarray(values)
        if given.dtype.kind in "mM":  # dates and spans would lose their unit without a word
            raise TypeError
        return given.astype(float)
    except (TypeError, ValueError, OverflowError):
        raise InputError(message) from None


def generator(rng: Rng, name: str = "rng") -> np.random.Generator:
    """A random generator, from one or from its seed."""
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise InputError(
            f"{name} must be a seed (a whole number of 0 or more), a NumPy generator or None, "
            f"not {rng!r}."
        ) from None
