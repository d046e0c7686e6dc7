"""The planner's controls, and how their values stand for a memory and for a schedule."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from rbitlab.aliases import Params
from rbitlab.errors import InputError, require
from rbitlab.memory.catalog import CATALOG
from rbitlab.memory.model import Model
from rbitlab.memory.param import Param
from rbitlab.study.schedule import Schedule
from rbitlab.widgets.controls import Choice, Control, Slider, Text, Toggle

MODELS = {model.name: model for model in CATALOG}
# Where the schedule comes from.
EDIT, OPTIMIZE, LOADED = "Edit the schedule", "Optimize", "From the plan file"
PRESETS: dict[str, dict[str, Any]] = {
    "Commands, in one sitting": {},
    "Words, over three days": {
        "model": "Weibull",
        "Weibull_alpha": 0.1,
        "Weibull_beta": 0.25,
        "Weibull_gamma": 0.2,
        "mode": OPTIMIZE,
        "items": 20,
        "exposures": 6,
        "sessions": 3,
        "length": 900,
    },
}
_MOST_BLOCKS = 30


class Buttons(Choice):
    """A choice that is pressed."""


def all_controls() -> dict[str, Control]:
    """Every control of the page, by name."""
    memory: dict[str, Control] = {"model": Choice(MODELS)}
    for model in CATALOG:
        for param in model.params:
            memory |= _parameter_controls(model, param)
    return (
        _schedule_controls()
        | _in_group("Memory: the model and your guesses", memory)
        | _in_group("Participants and power", _participant_controls())
    )


def _in_group(title: str, controls: Mapping[str, Control]) -> dict[str, Control]:
    return {name: replace(control, group=title) for name, control in controls.items()}


def _schedule_controls() -> dict[str, Control]:
    editing = {"mode": [EDIT]}
    optimizing = {"mode": [OPTIMIZE]}
    either = {"mode": [EDIT, OPTIMIZE]}
    several_sessions: dict[str, list[Any]] = {**optimizing, "sessions": list(range(2, 11))}
    starts = "0, 100, 200, 300, 400, 500, 600, 700"
    frequencies = {"Uniform": "uniform", "Zipf": "zipf"}
    goals = {"Telling the techniques apart": True, "Estimating the parameters": False}
    return {
        "mode": Buttons([EDIT, OPTIMIZE], label="Schedule"),
        "items": Slider(1, 100, default=15, when=either),
        "trial_time": Slider(1, 30, 0.5, default=5.0, unit="s", when=either),
        "starts": Text(default=starts, label="Blocks start at (seconds)", when=editing),
        "exposures": Slider(2, 30, default=8, label="Exposures of each item", when=optimizing),
        "sessions": Slider(1, 10, default=1, when=optimizing),
        "length": Slider(
            60, 14_400, default=1800, log=True, unit="s", label="Longest session", when=optimizing
        ),
        "apart": Slider(
            1, 168, default=24, unit="h", label="Sessions start every", when=several_sessions
        ),
        "min_gap": Slider(
            0, 600, default=30, unit="s", label="Least gap (min_gap)", when=optimizing
        ),
        "min_recall": Slider(
            0, 0.95, 0.05, default=0.2, label="Lowest recall (min_recall)", when=optimizing
        ),
        "frequencies": Choice(frequencies, label="Item frequencies", when=optimizing),
        "apart_goal": Choice(goals, label="Best for", when=optimizing),
        "feedback": Toggle(default=True, label="Tests show the answer", when=either),
        "chance": Slider(0.0, 0.5, 0.01, default=0.0, label="Chance of a right guess"),
    }


def _participant_controls() -> dict[str, Control]:
    designs = {"Between participants": False, "Within participants": True}
    return {
        "first": Text(default="A", max_length=80, label="Name of the first technique"),
        "second": Text(default="B", max_length=80, label="Name of the second technique"),
        "within": Choice(designs, label="Design"),
        "correlation": Slider(
            0.0,
            1.0,
            0.05,
            default=0.5,
            label="A person's correlation across techniques",
            when={"within": ["Within participants"]},
        ),
        "target": Slider(0.5, 0.99, 0.01, default=0.8, label="Power wanted"),
        "fixed": Toggle(label="Fix the sample size"),
        "participants": Slider(
            3,
            1024,
            default=24,
            log=True,
            label="Participants for each technique",
            when={"fixed": [True]},
        ),
    }


def _gap(param: Param, first: float, second: float) -> float:
    """The second value less the first, in decades for a parameter that is shown in them."""
    return float(np.log10(second) - np.log10(first) if param.decades else second - first)


def _one_digit(value: float) -> float:
    return float(f"{value:.1g}")


def _parameter_controls(model: Model, param: Param) -> dict[str, Slider]:
    """Its value for the first technique, its change for the second, and its SD between people."""
    low, high = map(float, param.slider)
    widest_gap = _gap(param, low, high) / 4
    gap = _one_digit(widest_gap / 5) if param.name == model.varying[0] else 0.0
    widest_sd = round(param.width / 4, 2)
    sd = _one_digit(param.width / 25) if param.name in model.varying else 0.0
    # People are spread on the fitting scale, which for a bounded parameter is not the one shown.
    fitted_as_shown = param.decades or not np.isfinite(param.bounds).any()
    scale = param.label if fitted_as_shown else f"{param.letter} (log scale)"

    name = f"{model.name}_{param.name}"
    sliders = {
        name: Slider(
            low,
            high,
            log=param.decades,
            default=param.default,
            label=f"{param.letter} {param.meaning}",
        ),
        f"{name}_gap": Slider(
            -widest_gap, widest_gap, default=gap, label=f"{param.label}, second minus first"
        ),
        f"{name}_sd": Slider(0.0, widest_sd, default=sd, label=f"SD of {scale} between people"),
    }
    return {key: replace(slider, when={"model": [model.name]}) for key, slider in sliders.items()}


def read_memory(model: Model, values: Mapping[str, Any]) -> tuple[Params, Params, Params]:
    """From the controls: each technique's parameters, and the SDs between people."""
    first, second, spread = {}, {}, {}
    for param in model.params:
        name = f"{model.name}_{param.name}"
        value, gap, sd = values[name], values[f"{name}_gap"], values[f"{name}_sd"]
        first[param.name] = value
        second[param.name] = value * 10**gap if param.decades else value + gap
        if sd:
            spread[param.name] = sd
    return first, second, spread


def memory_values(
    model: Model, first: Params, spread: Params, second: Params | None = None
) -> dict[str, Any]:
    """The reverse of `read_memory`. It leaves out the controls that it is not told about."""
    values: dict[str, Any] = {"model": model.name}
    for param in model.params:
        name = f"{model.name}_{param.name}"
        values[name] = first[param.name]
        if param.name in spread:
            values[f"{name}_sd"] = spread[param.name]
        if second is not None:
            values[f"{name}_gap"] = _gap(param, first[param.name], second[param.name])
    return values


def read_blocks(values: Mapping[str, Any]) -> Schedule:
    """The schedule that the user has typed in."""
    words = values["starts"].replace(",", " ").replace(";", " ").split()
    try:
        starts = [float(word) for word in words]
    except ValueError:
        raise InputError(
            "Give the blocks' starts as seconds with commas between: 0, 100, 86400."
        ) from None
    require(
        len(starts) <= _MOST_BLOCKS, f"This page takes up to {_MOST_BLOCKS} blocks. Remove some."
    )
    length = values["items"] * values["trial_time"]
    gaps = np.diff(starts)
    require(
        not any((gaps >= 0) & (gaps < length - 1e-6)),
        f"A block takes {length:g} s, so these would overlap. Space them more, or press Optimize.",
    )
    return Schedule.from_times(
        starts,
        items=values["items"],
        trial_time=values["trial_time"],
        refresh_on_failure=values["feedback"],
    )


def block_values(schedule: Schedule) -> dict[str, str]:
    """The editable form of a schedule. It is empty unless the items come in plain blocks."""
    starts = schedule.time[:: schedule.items]
    in_blocks = np.tile(np.arange(schedule.items), len(starts))
    if len(starts) > _MOST_BLOCKS or not np.array_equal(schedule.item, in_blocks):
        return {}
    return {"starts": ", ".join(f"{start:.10g}" for start in starts)}
