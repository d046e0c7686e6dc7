"""The planner's controls, their defaults and their presets."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from rbitlab.memory.catalog import PA, Weibull
from rbitlab.planning.design import ITEM_CORRELATION
from rbitlab.planning.presets import TERMS, VOCABULARY
from rbitlab.widgets.controls import Choice, Control, Seed, Slider, Text, Toggle, Upload, as_control
from rbitlab.widgets.planner.kinds import Buttons, Hidden, Unbounded
from rbitlab.widgets.planner.memory import PARAMETERS, POINTS, memory_controls, preset_values

# Where the schedule comes from.
EDIT, OPTIMIZE, LOADED = "Edit the schedule", "Optimize", "From the plan file"
TECHNIQUES = ("first", "second", "third", "fourth")
LONGEST_LINKED = 6000  # characters of a stored schedule. Servers refuse much longer addresses.

# A link names only what differs from the defaults, and those have changed since the first release.
# So every new link says that it is of this edition, and one that does not gets the old defaults.
EDITION = {"edition": "2"}
_NEW_DEFAULTS = preset_values(VOCABULARY, Weibull) | {
    "effect": POINTS,
    "shuffle": True,
    "within": True,
}

PRESETS: dict[str, dict[str, Any]] = {
    "Words, in one sitting": EDITION,
    "Terms, over three days": EDITION
    # Practice fits these data best, but counts answers, which makes a first answer slow.
    | preset_values(TERMS, PA)
    | {"mode": OPTIMIZE, "items": 18, "exposures": 6, "sessions": 3, "length": 900},
}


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
        "mode": Buttons([EDIT, OPTIMIZE, LOADED], label="Schedule"),
        "items": Unbounded(1, 100, least=1, most=500, default=15, when=either),
        "trial_time": _trial_time("Trial time", either),
        "starts": Text(default=starts, label="Blocks start at (seconds)", when=editing),
        "exposures": Slider(2, 30, default=8, label="Exposures of each item", when=optimizing),
        "sessions": Slider(1, 10, default=1, when=optimizing),
        "length": Slider(
            60, 14_400, default=1800, log=True, unit="s", label="Longest session", when=optimizing
        ),
        "apart": Slider(
            1, 168, default=24, unit="h", label="Sessions start every", when=several_sessions
        ),
        "min_gap": Slider(0, 600, default=30, unit="s", label="Least gap", when=optimizing),
        "min_recall": Slider(0, 0.95, 0.05, default=0.2, label="Lowest recall"),
        "frequencies": Choice(frequencies, label="Item frequencies", when=optimizing),
        "apart_goal": Choice(goals, label="Best for", when=optimizing),
        "stored": Hidden(max_length=LONGEST_LINKED),
        "edition": Hidden(default="1", max_length=3),
    }


def _trial_time(label: str, when: dict[str, list[Any]]) -> Slider:
    return Unbounded(
        1, 30, 0.5, least=0.1, most=3600, default=5.0, unit="s", label=label, when=when
    )


def _lead(label: str, when: dict[str, list[Any]]) -> Slider:
    return Unbounded(
        -30.0, 30.0, 0.5, least=-99, most=99, default=10.0, unit="points", label=label, when=when
    )


def _design_controls() -> dict[str, Control]:
    designs = {"Between participants": False, "Within participants": True}
    return {
        "points_second": _lead("The second technique's lead", {"effect": [POINTS]}),
        "within": Choice(designs, label="Design"),
    }


def _technique_controls() -> dict[str, Control]:
    in_points = {"effect": [POINTS]}
    own_schedule = {"mode": [EDIT, OPTIMIZE]}
    controls: dict[str, Control] = {
        "effect": Choice([PARAMETERS, POINTS], label="Give the difference in"),
        "techniques": Slider(2, len(TECHNIQUES), default=2, when=in_points),
        "paces": Toggle(label="The techniques differ in pace", when=own_schedule),
    }
    for place, which in enumerate(TECHNIQUES):
        shown: dict[str, list[Any]] = {}
        if place > 1:
            shown = {**in_points, "techniques": list(range(place + 1, len(TECHNIQUES) + 1))}
        label = f"Name of the {which} technique"
        controls[which] = Text(default="ABCD"[place], max_length=80, label=label, when=shown)
        if place > 1:
            controls[f"points_{which}"] = _lead(f"The {which} technique's lead", shown)
        if place:
            paced = {**shown, **own_schedule, "paces": [True]}
            controls[f"trial_time_{which}"] = _trial_time(f"The {which}'s trial time", paced)
    return controls


def _test_controls() -> dict[str, Control]:
    outcomes = {"All tests": None, "The final test alone": "last"}
    return {
        "tests": Choice(outcomes, label="Outcome"),
        "chance": Unbounded(
            0.0, 0.5, 0.01, least=0, most=0.99, default=0.0, label="Chance of a right guess"
        ),
        "feedback": Toggle(
            default=True, label="Tests show the answer", when={"mode": [EDIT, OPTIMIZE]}
        ),
        "shuffle": Toggle(label="Shuffle each block"),
        "stimuli": Upload(
            label="Your stimuli: two columns, cue and answer",
            accept=".csv,.tsv,.txt",
            max_mb=1,
            multiple=False,
        ),
    }


def _participant_controls() -> dict[str, Control]:
    correlation = Slider(0.0, 1.0, 0.05, default=0.5)
    return {
        "correlation": replace(
            correlation,
            label="A person's correlation across techniques",
            when={"within": ["Within participants"]},
        ),
        "item_correlation": replace(
            correlation, default=ITEM_CORRELATION, label="An item's correlation across techniques"
        ),
        "target": Unbounded(
            0.5, 0.99, 0.01, least=0.01, most=0.999, default=0.8, label="Power wanted"
        ),
        "fixed": Toggle(label="Fix the sample size"),
        "participants": Unbounded(
            3,
            1024,
            least=3,
            most=100_000,
            default=24,
            log=True,
            label="Participants for each technique",
            when={"fixed": [True]},
        ),
        "seed": Seed(high=2**32, label="Seed of the lists and the simulation"),
    }


def _as_first_released() -> dict[str, Control]:
    """Every control, at the defaults under which a plan is one of the first release."""
    controls = (
        _schedule_controls()
        | _design_controls()
        | _in_group("Techniques", _technique_controls())
        | _in_group("Tests and stimuli", _test_controls())
        | _in_group("Memory: the models and your guesses", memory_controls())
        | _in_group("Participants and power", _participant_controls())
    )
    return {name: as_control(name, control, None) for name, control in controls.items()}


def all_controls() -> dict[str, Control]:
    """Every control of the page, by name."""
    return {
        name: replace(control, default=_NEW_DEFAULTS.get(name, control.default))
        for name, control in _as_first_released().items()
    }


def first_defaults() -> dict[str, Any]:
    """What a link of the first release leaves unsaid."""
    controls = _as_first_released()
    return {name: controls[name].default for name in _NEW_DEFAULTS}


_ARGUMENTS = {
    "the duration": "“Longest session”",
    "Lengthen the sessions": "Raise “Longest session”",
    "min_gap": "“Least gap”",
    "min_recall": "“Lowest recall”",
    "trial_time": "“Trial time”",
    "items or exposures": "“Items” or “Exposures of each item”",
    "or exposures": "or “Exposures of each item”",
    "Raise exposures": "Raise “Exposures of each item”",
    "items must": "“Items” must",
}


def with_labels(message: str) -> str:
    """A message of the package's, with each argument called what its control is."""
    return re.sub("|".join(_ARGUMENTS), lambda found: _ARGUMENTS[found[0]], message)
