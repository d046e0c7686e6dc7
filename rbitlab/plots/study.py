"""The study as understood: one participant's timeline, and the delays in each condition."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rbitlab.plots.axis import Axis, log_time_axis
from rbitlab.plots.plot import Plot
from rbitlab.plots.style import GREY
from rbitlab.plots.view import View
from rbitlab.text import duration

if TYPE_CHECKING:
    from rbitlab.logs.study import Study

_MOST_ITEMS = 40
_MOST_TRIALS = 1500
_MOST_NAMED_ITEMS = 12
_MOST_CURVES = 7
_MOST_BREAKS = 4


def typical_participant(trials: pd.DataFrame) -> pd.DataFrame:
    """The trials of someone who has the usual number of them, in order of time."""
    sizes = trials["participant"].value_counts(sort=False)
    person = (sizes - sizes.median()).abs().idxmin()
    return trials[trials["participant"] == person].sort_values("time_s", kind="stable")


class Design(View):
    """What a log was taken to say, drawn so that a misread stands out. It shows a `Study`.

    Examples
    --------
    >>> from rbitlab.logs.study import Study
    >>> study = Study.read([("p1.csv", b"item,time_s,correct\\ncat,0,\\ncat,60,1")])
    >>> Design().update(study).timeline.title
    "One participant's trials: p1"
    """

    mark_size = 7  # in a timeline of few items

    def __init__(self) -> None:
        since = Axis("", unit="s")
        self.timeline = Plot("", since, "Item", height=280, width=420)
        delay = log_time_axis("Delay")
        share = Axis("Tests with this delay or less", 0, 1, unit="%")
        self.delays = Plot("Delays before the tests", delay, share, height=280)

    def draw(self, result: "Study") -> None:
        for axis in (self.timeline.x, self.delays.x):
            axis.forget_limits()
        conditions = [str(name) for name in result.table.codes("condition")[1]]
        self._draw_delays(result, conditions)
        self._draw_timeline(result.reading.trials, conditions)

    def _draw_delays(self, study: "Study", conditions: list[str]) -> None:
        # A log scale has no place for a delay of zero.
        delay = np.maximum(study.table.history.feature("dt"), 0.001)
        codes = study.table.codes("condition")[0]
        shares = np.linspace(0, 1, 201)
        for code, name in enumerate(conditions):
            label = name if 1 < len(conditions) <= _MOST_CURVES else ""
            at = np.quantile(delay[codes == code], shares, method="inverted_cdf")
            # Conditions often share a schedule, so each later line is thinner.
            width = max(4.5 - 1.5 * code, 1.5) if label else 2.2
            color = self.colors.get(name, code)
            self.delays.line(np.repeat(at, 2)[1:], np.repeat(shares, 2)[:-1], label, color, width)

    def _draw_timeline(self, trials: pd.DataFrame, conditions: list[str]) -> None:
        own = typical_participant(trials)
        person, count = own["participant"].iloc[0], len(own)
        own = own.assign(condition=own.get("condition", conditions[0]))
        by_condition = own.iloc[np.argsort(pd.factorize(own["condition"])[0], kind="stable")]
        line = by_condition.groupby(["condition", "item"], sort=False).ngroup()[own.index]
        if line.max() >= _MOST_ITEMS:  # Every so many, so that each condition is still there.
            every = 1 + line.max() // _MOST_ITEMS
            own, line = own[line % every == 0], line[line % every == 0] // every
        shown = own.assign(line=line, time=own["time_s"] - own["time_s"].min()).head(_MOST_TRIALS)
        part = "trials" if len(shown) == count else "trials, in part"
        self.timeline.title = f"One participant's {part}: {str(person)[:20]}"
        items = shown.groupby("line")["item"].first().tolist()
        shown = shown.assign(line=shown["line"].rank(method="dense") - 1)
        shown["place"] = self._with_breaks_shortened(shown["time"].to_numpy())
        named = len(items) <= _MOST_NAMED_ITEMS
        self.timeline.y.categories(
            [name if named else n + 1 if n % 5 == 4 else "" for n, name in enumerate(items)]
        )
        size = self.mark_size if named else 4
        kinds = {
            "studied": (shown["correct"].isna(), "square"),
            "recalled": (shown["correct"] == 1, "circle"),
            "not recalled": (shown["correct"] == 0, "x"),
        }
        for kind, (rows, marker) in kinds.items():
            self.timeline.dots([], [], kind, GREY, marker=marker)  # for the legend
            for condition, group in shown[rows].groupby("condition"):
                tips = [
                    f"{item}: {kind} at {duration(time)}"
                    for item, time in zip(group["item"], group["time"], strict=True)
                ]
                by_place = conditions.index(condition) if condition in conditions else GREY
                color = self.colors.get(str(condition), by_place)
                alpha = 0.35 if kind == "studied" else 1.0
                self.timeline.dots(
                    group["place"], group["line"], "", color, size, alpha, marker, tips
                )

    def _with_breaks_shortened(self, times: np.ndarray) -> np.ndarray:
        """Places along the axis. To scale, a night would leave no room to see the sessions."""
        steps = np.diff(times, prepend=0)
        breaks = steps > max(times[-1] / 20, 3600)
        active = steps[~breaks].sum()
        axis = self.timeline.x
        axis.label, axis.ticks = "Time since their first trial", {}
        if not (0 < active < times[-1] / 3 and breaks.sum() <= _MOST_BREAKS):
            return times
        places = np.cumsum(np.where(breaks, active / 4, steps))
        first_ends = breaks.argmax() - 1
        marked: list[Any] = [0, first_ends] if places[first_ends] > places[-1] / 6 else [0]
        marked += list(np.flatnonzero(breaks))
        axis.categories(map(duration, times[marked]), at=list(places[marked]))
        axis.label = "Time, with breaks shortened"
        return places
