"""Type aliases that several parts of the package share."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
# Values by parameter name, on the natural scale.
Params: TypeAlias = Mapping[str, Any]
# One value or array for each parameter, in the model's order, on the fitting scale.
Theta: TypeAlias = Sequence[Any]
# A generator, its seed, or None for fresh randomness.
Rng: TypeAlias = np.random.Generator | int | None
# Called with the share of the work that is done. It cancels the work by raising.
Progress: TypeAlias = Callable[[float], None] | None
