"""A recall experiment that the browser runs, times and stores. The kernel sees only its table."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Self

import pandas as pd

from rbitlab.errors import require
from rbitlab.logs import read_trials
from rbitlab.planning.plan import Plan
from rbitlab.planning.plan_file import MAX_BYTES
from rbitlab.study.schedule import Schedule
from rbitlab.study.writing import guard
from rbitlab.text import duration
from rbitlab.widgets.base import Widget, script

_VERBS = """Align Blur Crop Delete Export Flip Group Hide Import Join Lock Merge Nudge Open Print
Rotate Share Trim Undo Zoom"""
_NOUNS = """arrow border canvas chart circle column comment frame grid guide heading icon image
label layer line link margin mask note page path photo ruler shadow shape slide table text video"""
_COMMANDS = [f"{verb} {noun}".strip() for noun in ["", *_NOUNS.split()] for verb in _VERBS.split()]
_SHORTEST_TRIAL_S = 1


def _design(
    schedules: Mapping[str, Schedule], trial_time: float, *, within: bool, planned: bool
) -> dict[str, Any]:
    """What the browser needs for a run. It draws each participant's order, words and keys."""
    # Within participants, one person does every schedule. Between them, only one.
    for_one_person = sum if within else max
    items = for_one_person(schedule.items for schedule in schedules.values())
    length = for_one_person(schedule.duration for schedule in schedules.values())
    require(
        items <= len(_COMMANDS),
        f"A participant would learn {items:,} commands, and this page has {len(_COMMANDS)}. "
        "Use fewer items.",
    )
    require(
        trial_time >= _SHORTEST_TRIAL_S,
        f"Nobody can read and answer in {duration(trial_time)}. "
        f"Give a trial {_SHORTEST_TRIAL_S} s or more.",
    )
    return {
        "techniques": [
            {
                "name": name,
                "cell": guard(name),
                "item": pd.factorize(schedule.item)[0].tolist(),
                "block": schedule.block.tolist(),
                "scored": schedule.scored.astype(int).tolist(),
                "onset_ms": (1000 * schedule.time).round().tolist(),
                "feedback": schedule.refresh_on_failure,
            }
            for name, schedule in schedules.items()
        ],
        "commands": _COMMANDS[:items],
        "trial_ms": round(1000 * trial_time),
        "length": duration(length),
        "within": within,
        "planned": planned,
    }


class Experiment(Widget):
    """An experiment in which each participant learns commands by two techniques.

    The items of each block come in a fresh random order. Every trial lasts as long as the quicker
    schedule's. The slower one spends the rest waiting, so that nothing but the pace differs.

    Parameters
    ----------
    schedules : mapping of str to Schedule
        Two, by the name of the technique.

    Attributes
    ----------
    trials : DataFrame or None
        The participant's trials, once they have finished.

    Examples
    --------
    >>> import rbitlab as rb
    >>> from rbitlab.widgets.experiment import Experiment
    >>> paces = {"Slow": 6, "Fast": 3}
    >>> schedules = {name: rb.Schedule.blocks(5, pace, [10, 10]) for name, pace in paces.items()}
    >>> Experiment(schedules).trials is None
    True
    """

    _esm = script(
        "kept.js", "room.js", "experiment/run.js", "experiment/sending.js", "experiment/page.js"
    )
    _css = Widget._css + Path(__file__).with_suffix(".css").read_text(encoding="utf-8")

    def __init__(self, schedules: Mapping[str, Schedule]) -> None:
        require(len(schedules) == 2, "Give two schedules, each under the name of its technique.")
        trial_time = min(schedule.trial_time for schedule in schedules.values())
        design = _design(schedules, trial_time, within=True, planned=False)
        super().__init__(spec={"design": design, "max_plan_bytes": MAX_BYTES})
        self.trials: pd.DataFrame | None = None
        self._listeners: list[Callable[[], object]] = []

    def then(self, listener: Callable[[], object]) -> Self:
        """Call `listener` whenever `trials` changes."""
        self._listeners.append(listener)
        return self

    def on_plan(self, data: bytes | memoryview = b"") -> dict[str, Any]:
        plan = Plan.from_json(bytes(data))
        schedules = plan.schedules
        require(
            len(schedules) == 2 and len({own.trial_time for own in schedules.values()}) == 1,
            "This page plays two techniques at one pace. Run this plan from its trial lists.",
        )
        return _design(schedules, plan.schedule.trial_time, within=plan.within, planned=True)

    def on_trials(self, data: bytes | memoryview | None = None) -> None:
        """Take the very file that the participant downloads, or nothing when they start again."""
        self.trials = None if data is None else read_trials(("trials.csv", bytes(data)))
        for listener in self._listeners:
            listener()

    def on_still_here(self) -> None:
        """Binder stops a server whose kernels have heard nothing for ten minutes."""
