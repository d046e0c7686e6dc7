"""Power curves, as the lesson on power and the planner both draw them."""

import pandas as pd
from numpy.typing import ArrayLike

from rbitlab.planning.power_result import Power
from rbitlab.plots.axis import Axis
from rbitlab.plots.plot import Plot


def power_plot(title: str) -> Plot:
    """An empty plot of power against the number of participants."""
    people = Axis("Participants for each technique", 3, 1024, log=True)
    counts = [3, 10, 30, 100, 300]
    people.categories(counts, at=counts)
    return Plot(title, people, Axis("Power", 0, 1, unit="%"))


def draw_power(plot: Plot, x: ArrayLike, rows: pd.DataFrame, label: str, band: bool = True) -> None:
    """Draw the `power` of each row, in a `band` for its Monte Carlo interval."""
    plot.line(x, rows["power"], label)
    if band:
        plot.band(x, rows["low"], rows["high"], label=label)


def draw_curve(plot: Plot, power: Power, method: str, label: str) -> None:
    """A rough answer has no band: its two batches would give each size a wildly different width."""
    draw_power(plot, power.sizes, power.curve.loc[method], label, band=len(power.batches) > 2)


def failure_notes(*powers: Power) -> list[str]:
    """A note on the simulated studies that could not be analyzed, if there were any."""
    failed = max(round(each.summary()["failed"].max() * each.runs) for each in powers)
    if not failed:
        return []
    return [
        f"In up to {failed:,} studies a setting, answers were all alike and an analysis failed. "
        "Those count as finding nothing."
    ]
