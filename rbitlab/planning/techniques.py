"""The arguments that describe the two techniques of a planned comparison."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from rbitlab.aliases import Array, Params
from rbitlab.errors import require
from rbitlab.memory.checks import is_number
from rbitlab.memory.guessing import checked_chance
from rbitlab.memory.model import Model

# The chance of a right guess: one for both techniques, or one for each.
ChanceByTechnique: TypeAlias = float | Sequence[float] | Mapping[str, float]


def two_techniques(model: Model, params: Params, versus: Params) -> Array:
    """[technique, parameter] on the fitting scale. `versus` need name only what differs."""
    first = model.one_point(params)
    require(
        isinstance(versus, Mapping),
        f"Give versus as the second technique's parameters by name, such as {model.defaults}.",
    )
    return np.array([first, model.one_point({**params, **versus})])


def two_chances(chance: ChanceByTechnique) -> tuple[float, float]:
    """The first technique's chance of a right guess, and the second's."""
    pair: Any = chance
    if is_number(chance):
        pair = [chance, chance]
    elif isinstance(chance, Mapping):
        pair = list(chance.values())
    require(
        isinstance(pair, list | tuple) and len(pair) == 2 and all(map(is_number, pair)),
        "Give chance as one number, such as 0.25 for four choices, or as one for each technique.",
    )
    return checked_chance(pair[0]), checked_chance(pair[1])
