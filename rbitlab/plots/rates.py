"""Recall rates and confidence ellipses: the two ways to read one experiment."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from rbitlab.plots.axis import Axis, parameter_label
from rbitlab.plots.plot import Plot
from rbitlab.plots.style import INK

if TYPE_CHECKING:
    import pandas as pd

    from rbitlab.inference.results import Estimates, Fit
    from rbitlab.memory.param import Param

_DODGE = 0.12  # the width over which conditions are spread at one test, so that none hides another


def draw_rates(plot: Plot, rates: "pd.DataFrame") -> None:
    """Draw each condition's recall and its interval, with the tests numbered from 1.

    Parameters
    ----------
    plot : Plot
        Where to draw.
    rates : DataFrame
        `recall`, `low` and `high` by condition and block, as `recall_rates` gives them.
    """
    conditions = rates.index.get_level_values(0).to_numpy()
    blocks, places = np.unique(rates.index.get_level_values(1).to_numpy(), return_inverse=True)
    plot.x.categories(range(1, len(blocks) + 1))
    values = rates[["recall", "low", "high"]].to_numpy()
    labels = list(dict.fromkeys(conditions))
    for number, label in enumerate(labels):
        own = conditions == label
        x = places[own] + _DODGE * ((number + 0.5) / len(labels) - 0.5)
        recall, low, high = values[own].T
        plot.series(x, recall, label, tips=[f"{label}: {rate:.1%}" for rate in recall])
        plot.segments(x, low, x, high, label=label)


def _displayed(param: "Param", value: float) -> float:
    """A value on the natural scale, on the display scale."""
    return float(param.rescale(param.to_fitting(value), "display")[0])


def show_parameter(axis: Axis, param: "Param", values: Iterable[float] = ()) -> None:
    """Label an axis for a parameter, and keep it near its plausible range and these `values`.

    With few participants, a confidence region can be thousands of times as long as that range.
    It then runs off the plot, where it would otherwise squeeze the estimates into one line.
    """
    low, high = sorted(_displayed(param, end) for end in param.slider)
    margin = (high - low) / 2
    seen = [low, high, *(_displayed(param, value) for value in values)]
    axis.label = parameter_label(param)
    axis.window = (min(seen) - margin, max(seen) + margin)


def draw_ellipses(
    plot: Plot, fits: Mapping[str, "Estimates"], truths: Iterable[Mapping[str, float]] = ()
) -> None:
    """Draw the 95% regions of the first two parameters that vary between conditions.

    Parameters
    ----------
    plot : Plot
        Where to draw.
    fits : mapping of str to Fit or Estimates
        By label. One with fewer than two such parameters is left out.
    truths : iterable of mappings
        Parameter values to mark with a cross.
    """
    pair: list[Param] = []
    marked: list[Mapping[str, float]] = []
    for label, fit in fits.items():
        names = [name for name in fit.model.varying if name not in fit.held][:2]
        if len(names) < 2:
            continue
        pair = [fit.model[name] for name in names]
        outline_x, outline_y = fit.ellipse(names)
        plot.line(outline_x, outline_y, label, width=1.5)
        plot.area(outline_x, outline_y, label)
        x, y = (_displayed(param, fit.params[param.name]) for param in pair)
        plot.dots(x, y, label, size=6)
        marked.append(fit.params)
    if not pair:
        return
    for truth in truths:
        x, y = (_displayed(param, truth[param.name]) for param in pair)
        plot.dots(x, y, "Truth", INK, marker="x", size=10)
        marked.append(truth)
    for axis, param in zip((plot.x, plot.y), pair, strict=True):
        show_parameter(axis, param, [each[param.name] for each in marked if param.name in each])


def fit_problems(fits: Mapping[str, "Fit"]) -> list[str]:
    """Every fit's problems, each after that fit's label."""
    return [f"{label}: {problem}" for label, fit in fits.items() for problem in fit.problems]


def rates_and_estimates(rates: "pd.DataFrame", fits: Mapping[str, "Fit"]) -> list[dict[str, Any]]:
    """The numbers that `draw_rates` and `draw_ellipses` show, as the rows of one table."""
    rows = []
    for label, fit in fits.items():
        for test, values in enumerate(rates.loc[label].to_numpy(), start=1):
            rows.append((label, f"recall, test {test}", *values[:3]))
        estimates = fit.summary(scale="display").to_numpy()
        for param, values in zip(fit.model.params, estimates, strict=True):
            rows.append((label, param.label, *values[:3]))
    columns = ("condition", "measure", "estimate", "95% low", "95% high")
    return [dict(zip(columns, row, strict=True)) for row in rows]
