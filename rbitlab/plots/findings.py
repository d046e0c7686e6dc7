"""The figures of an `Analysis`. Their words and tables are in the report."""

from collections.abc import Mapping

import numpy as np
from contourpy import contour_generator

from rbitlab.inference.analysis import Analysis
from rbitlab.inference.rates import recall_rates
from rbitlab.inference.results import Estimates
from rbitlab.plots.axis import Axis, parameter_label, recall_axis
from rbitlab.plots.plot import Plot
from rbitlab.plots.rates import draw_ellipses, draw_rates
from rbitlab.plots.style import BLUE, GREY, INK
from rbitlab.plots.view import View

_MOST_TESTS = 10


def _kernels(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A grid, and each value's Gaussian kernel on it. SciPy's KDE fails on people all in a line."""
    width = max(values.std(), 1e-4) * len(values) ** (-1 / 6)
    grid = np.linspace(values.min() - 3 * width, values.max() + 3 * width, 60)
    return grid, np.exp(-(((grid[:, None] - values) / width) ** 2) / 2) / (
        width * np.sqrt(2 * np.pi)
    )


def draw_participants(plot: Plot, estimates: Mapping[str, Estimates]) -> None:
    """Each participant, over the density of all (Gori, Fig. 5)."""
    for label, part in estimates.items():
        if not (people := part.population) or not people.names:
            continue
        params = [part.model[name] for name in people.names[:2]]
        values = [
            p.rescale(x, "display")[0] for p, x in zip(params, people.estimates.T, strict=False)
        ]
        plot.x.label, plot.y.label = [*map(parameter_label, params), "Density"][:2]
        (x, across), (y, up) = _kernels(values[0]), _kernels(values[-1])
        if len(params) == 1:
            plot.band(x, 0, across.mean(1), label=label)
            values.append(0)
        else:
            density = up @ across.T
            for share in (0.2, 0.45, 0.7):
                for ring in contour_generator(x, y, density).lines(share * density.max()):
                    plot.area(np.asarray(ring)[:, 0], np.asarray(ring)[:, 1], label, alpha=0.1)
        tips = [f"{name} ({label})" for name in people.participants]
        plot.dots(
            values[0], values[1], label, size=6 if len(tips) < 100 else 4, alpha=0.8, tips=tips
        )


class Recall(View):
    def __init__(self) -> None:
        self.rates = Plot(
            "Recall rates, test by test", "Test", recall_axis("Recall, with 95% interval")
        )
        self.common = Plot(
            "With the schedule allowed for", "", recall_axis("Recall, with 95% interval")
        )

    def draw(self, result: Analysis) -> None:
        rates = recall_rates(result.table)
        tests = rates.index.get_level_values("block")
        rates = rates[tests.isin(np.unique(tests)[:_MOST_TESTS])]
        for limit in ("low", "high"):  # One person's rate has no interval over people.
            rates = rates.assign(**{limit: rates[limit].where(rates["participants"] > 1)})
        self.rates.x.label = (
            f"Test (the first {_MOST_TESTS})" if tests.nunique() > _MOST_TESTS else "Test"
        )
        draw_rates(self.rates, rates)
        if result.comparison:
            rows = result.comparison.summary()
            self.common.x.categories(rows.index)
            for shift, label, color, columns in [
                (-0.1, "Recall rate", GREY, ["rate", "rate_low", "rate_high"]),
                (0.1, "Predicted on one schedule", INK, ["predicted", "low", "high"]),
            ]:
                x, (recall, low, high) = np.arange(len(rows)) + shift, rows[columns].to_numpy().T
                unknown = (high - low == 1) & (shift > 0)
                recall = np.where(unknown, np.nan, recall)
                tips = [f"{name}: {p:.1%}" for name, p in zip(rows.index, recall, strict=True)]
                self.common.segments(x, low, x, high, color=color)
                self.common.dots(
                    x, recall, label, color, marker="square" if shift > 0 else "circle", tips=tips
                )


class Parameters(View):
    def __init__(self) -> None:
        self.regions = Plot("Estimates, with 95% ellipses", "", "")
        self.people = Plot("Each participant, and their density", "", "")

    def draw(self, result: Analysis) -> None:
        draw_ellipses(self.regions, result.estimates)
        draw_participants(self.people, result.estimates)


class PooledEllipses(View):
    def __init__(self) -> None:
        self.regions = Plot("Pooled estimates, with 95% ellipses", "", "")

    def draw(self, result: Analysis) -> None:
        draw_ellipses(self.regions, result.pooled)


class ModelCheck(View):
    def __init__(self) -> None:
        self.bins = Plot(
            "Observed against predicted", recall_axis("Predicted recall"), recall_axis("Observed")
        )
        self.rivals = Plot("Rivals, on held-out data", "", "Log-loss per trial (lower is better)")

    def draw(self, result: Analysis) -> None:
        self.bins.line([0, 1], [0, 1], color=GREY, dash="dashed", width=1)
        for label, bins in result.adequacy.calibration.groupby("condition", sort=False):
            self.bins.segments(
                bins.predicted, bins.low, bins.predicted, bins.high, label=str(label)
            )
            self.bins.dots(bins.predicted, bins.observed, str(label), size=7)
        rivals = result.adequacy.summary()
        loss = rivals["log_loss"].drop("Constant")
        self.rivals.x.categories(loss.index)
        self.rivals.rule(y=rivals["log_loss"]["Constant"], label="A constant")
        for x, (name, value) in enumerate(loss.items()):
            out = rivals["standing"][name] == "ruled out"
            label, color = ("Ruled out", GREY) if out else ("Not ruled out", INK)
            self.rivals.dots(
                x, value, label, color, 10, marker="x" if out else "circle", tips=[f"{value:.4f}"]
            )


class TimesCheck(View):
    def __init__(self) -> None:
        self.bins = Plot(
            "Observed against predicted", "Predicted mean time (s)", "Observed mean time (s)"
        )
        self.inside = Plot(
            "Times inside their 95% interval",
            "Predicted mean time (s)",
            Axis("Share", None, 1, "%"),
        )

    def draw(self, result: Analysis) -> None:
        if result.joint and result.joint.times:
            bins = result.joint.times.summary()
            self.bins.line(bins.predicted, bins.predicted, color=GREY, dash="dashed", width=1)
            self.bins.dots(bins.predicted, bins.observed, color=BLUE)
            self.inside.rule(y=0.95)
            self.inside.dots(bins.predicted, bins.inside, color=BLUE)
