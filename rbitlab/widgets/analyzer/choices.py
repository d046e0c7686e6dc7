"""The controls that say what to compare. They depend on the columns of the study in hand."""

from collections.abc import Mapping
from typing import Any

from rbitlab.inference.comparison.comparing import MOST_LEVELS_OF_BY
from rbitlab.study.chance import typed_chance
from rbitlab.study.trials import Table
from rbitlab.widgets.controls import Choice, Control, Text, Toggle

_ROLES = ("participant", "condition", "item", "time_s", "correct", "rt_s", "exposure")
_MOST_COVARIATES = 12
_ADJUST = "adjust_"


def controls_for(table: Table) -> dict[str, Control]:
    """None of them goes into a link, as they belong to one log."""
    extra = [str(name) for name in table.frame if name not in _ROLES]
    values = {name: table.column(name) for name in extra if name in table.frame}
    levels = {name: each.nunique() for name, each in values.items() if each.notna().all()}
    varying = [name for name, count in levels.items() if count > 1]

    tests: dict[str, Any] = {"All shared": None, "Each item's last": "last"}
    if "phase" in varying:
        phases = values["phase"].astype(str).unique()[:MOST_LEVELS_OF_BY]
        tests |= {f"Phase “{phase}”": [phase] for phase in phases}
    controls: dict[str, Control] = {
        "tests": Choice(tests, label="Tests that count", linked=False),
        "chance": Text(label="Chance of a right guess, such as 1/4", linked=False),
    }
    if min(len(table.codes(name)[1]) for name in ("participant", "condition")) < 2:
        return controls

    if factors := {f"“{name}”": name for name in varying if levels[name] <= MOST_LEVELS_OF_BY}:
        controls["by"] = Choice({"None": None} | factors, label="Second factor", linked=False)
    for number, name in enumerate(varying[:_MOST_COVARIATES]):
        controls[f"{_ADJUST}{number}"] = Toggle(label=name, group="Adjust for", linked=False)
    return controls


def keywords(controls: Mapping[str, Control], values: Mapping[str, Any]) -> dict[str, Any]:
    """For `analyze`, from those controls' values."""
    return {
        "tests": values.get("tests"),
        "chance": typed_chance(values.get("chance") or ""),
        "by": values.get("by"),
        "covariates": [
            control.label
            for name, control in controls.items()
            if name.startswith(_ADJUST) and values.get(name)
        ],
    }
