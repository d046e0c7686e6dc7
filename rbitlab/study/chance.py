"""The chance of a right guess on each trial of a table."""

import re
from collections.abc import Mapping
from typing import TypeAlias

import numpy as np
import pandas as pd

from rbitlab.aliases import Array
from rbitlab.errors import require
from rbitlab.memory.guessing import checked_chance
from rbitlab.study.trials import Table

# One probability, the name of a column of them, or one for each condition.
Chance: TypeAlias = float | str | Mapping[str, float]


def chance_by_trial(table: Table, chance: Chance, rows: Array | None = None) -> float | Array:
    """The chance of a right guess: one number if all trials agree, or else one for each.

    The trials are `rows` of the table's traces, by default the scored ones.
    """
    places = table.scored_rows if rows is None else table.rows[rows]
    if isinstance(chance, str):
        values = _from_column(table.frame, chance, places)
    elif isinstance(chance, Mapping):
        values = _by_condition(table, chance, places)
    else:
        return _one_number(chance)
    return float(values[0]) if (values == values[0]).all() else values


def typed_chance(text: str) -> Chance | None:
    """From a page or a command line: "0.25", "1/4", "25%", a column, or "A=1/4; B=0"."""
    if "=" not in text:
        number = _typed_number(text)
        return (text.strip() or None) if number is None else number
    chances = {}
    for part in filter(str.strip, text.split(";")):
        condition, _, value = part.rpartition("=")
        number = _typed_number(value)
        require(
            number is not None,
            f"{part.strip()!r} gives no chance. Write one for each condition, as in: A=1/4; B=0",
        )
        chances[condition.strip()] = float(number or 0)
    return chances


def _typed_number(text: str) -> float | None:
    found = re.fullmatch(
        r"(-?\d*\.?\d+)(?:(%)|/([1-9]\d*))?", text.replace(",", ".").replace(" ", "")
    )
    return float(found[1]) / (100 if found[2] else float(found[3] or 1)) if found else None


def _one_number(chance: object) -> float:
    require(
        np.isscalar(chance),
        "Give chance as one number, the name of a column, or a dict by condition.",
    )
    return checked_chance(chance)


def _from_column(frame: pd.DataFrame, name: str, places: Array) -> Array:
    require(
        name in frame,
        f"The trial table has no column {name!r} to take the chance from. Give a number, such as "
        f"0.25, or one of {list(frame)}.",
    )
    values = pd.to_numeric(frame[name].iloc[places], errors="coerce")
    require(
        values.notna().all(),
        f"The column {name!r} must hold a number on every test. Write 0 where nobody can guess.",
    )
    return checked_chance(values.to_numpy(float))


def _by_condition(table: Table, chance: Mapping[str, float], places: Array) -> Array:
    codes, conditions = table.labelled["condition"]
    codes = codes[places]
    # A page or a command line gives names as text, also where the conditions are numbers.
    given = {str(name): _one_number(value) for name, value in chance.items()}
    names = [str(condition) for condition in conditions]
    missing = [names[code] for code in np.unique(codes) if names[code] not in given]
    require(
        not missing,
        f"chance has no value for the condition {', '.join(missing)}. Give one for each "
        "condition, and 0 where nobody can guess.",
    )
    return np.array([given.get(name, 0.0) for name in names])[codes]
