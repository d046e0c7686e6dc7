"""The figures of an `Analysis`. Their words and tables are in the report."""

from collections.abc import Mapping

import numpy as np
from contourpy import contour_generator

from rbitlab.inference.analysis import Analysis
from rbitlab.inference.comparison.adequacy import Adequacy
from rbitlab.inference.comparison.verdict import CANNOT_TELL, Judgement
from rbitlab.inference.rates import learning_curve
from rbitlab.inference.results import Estimates
from rbitlab.plots.axis import Axis, parameter_label, recall_axis
from rbitlab.plots.plot import Plot
from rbitlab.plots.rates import draw_ellipses, draw_rates
from rbitlab.plots.style import BLUE, GREY, INK
from rbitlab.plots.view import View

_MOST_TICKS = 12


def _kernels(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A grid, and each value's Gaussian kernel on it. SciPy's KDE fails on points in a line."""
    width = max(values.std(), 1e-4) * len(values) ** (-1 / 6)
    grid = np.linspace(values.min() - 3 * width, values.max() + 3 * width, 60)
    distance = (grid[:, None] - values) / width
    return grid, np.exp(-(distance**2) / 2) / (width * np.sqrt(2 * np.pi))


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
        tips = [f"{name} ({label})" for name in people.labels]
        plot.dots(
            values[0], values[1], label, size=6 if len(tips) < 100 else 4, alpha=0.8, tips=tips
        )


class Recall(View):
    """The figures of the verdict: the learning curves, and whose the gap between two of them is.

    Examples
    --------
    >>> from rbitlab.inference.analysis import Study, analyze
    >>> from rbitlab.study.samples import bodyloci
    >>> view = Recall().update(analyze(Study.simulated("BodyLoci", bodyloci)))
    >>> list(view.shares.x.ticks.values())
    ['As run', 'Schedule', 'Technique']
    """

    def __init__(self) -> None:
        self.rates = Plot(
            "Recall rates, test by test",
            "Earlier trials of the item",
            recall_axis("Recall, with 95% interval"),
        )
        self.shares = Plot("Where the gap comes from", "", "")

    def draw(self, result: Analysis) -> None:
        self._draw_learning_curves(result)
        if result.comparison:
            self._draw_shares(result.comparison.deciding)

    def _draw_learning_curves(self, result: Analysis) -> None:
        rates = learning_curve(result.table)
        # One person's rate has no interval over people.
        rates.loc[rates["participants"] == 1, ["low", "high"]] = np.nan
        draw_rates(self.rates, rates)
        numbers = np.unique(rates.index.get_level_values("block"))
        every = -(-len(numbers) // _MOST_TICKS)
        self.rates.x.categories(numbers[::every], range(0, len(numbers), every))

    def _draw_shares(self, judgement: Judgement) -> None:
        evidence = judgement.evidence
        if evidence.obstacle:
            return
        sign = -1 if judgement.as_run.advantage < 0 else 1
        leader = evidence.first if sign > 0 else evidence.second
        other = evidence.second if sign > 0 else evidence.first
        shares = [judgement.as_run[:3], judgement.schedule_share, judgement.adjusted[:3]]
        value, low, high = sign * 100 * np.array(shares).T
        if judgement.adjusted.verdict == CANNOT_TELL:
            value[1:] = np.nan
        self.shares.x.categories(["As run", "Schedule", "Technique"])
        self.shares.x.label = f"{leader} minus {other}"
        self.shares.y.label = "Points of recall, with 95% interval"
        self.shares.rule(y=0)
        for x in np.flatnonzero(np.isfinite(value)):
            self.shares.bars(x, value[x], color=BLUE if x == 2 else GREY, width=0.5, alpha=0.45)
            self.shares.dots(x, value[x], color=INK, size=6, tips=[f"{value[x]:.1f} points"])
        self.shares.segments(np.arange(3), low, np.arange(3), high, color=INK)


class Parameters(View):
    """Each condition's parameters with their ellipse, and each participant's own.

    Examples
    --------
    >>> from rbitlab.inference.analysis import Study, analyze
    >>> from rbitlab.study.samples import bodyloci
    >>> analysis = analyze(Study.simulated("A sample", bodyloci))
    >>> [bool(plot.marks) for plot in Parameters().update(analysis).plots]
    [True, True]
    """

    def __init__(self) -> None:
        self.regions = Plot("Estimates, with 95% ellipses", "", "")
        self.people = Plot("Each participant, and their density", "", "")

    def draw(self, result: Analysis) -> None:
        draw_ellipses(self.regions, result.estimates)
        draw_participants(self.people, result.estimates)


class PooledEllipses(View):
    """The ellipses of the pooled fits.

    Examples
    --------
    >>> from rbitlab.inference.analysis import Study, analyze
    >>> from rbitlab.study.samples import bodyloci
    >>> analysis = analyze(Study.simulated("A sample", bodyloci)).with_pooled()
    >>> [bool(plot.marks) for plot in PooledEllipses().update(analysis).plots]
    [True]
    """

    def __init__(self) -> None:
        self.regions = Plot("Pooled estimates, with 95% ellipses", "", "")

    def draw(self, result: Analysis) -> None:
        draw_ellipses(self.regions, result.pooled)


class ModelCheck(View):
    """The calibration of the model, and its rivals' log-losses.

    Examples
    --------
    >>> from rbitlab.inference.analysis import Study, analyze
    >>> from rbitlab.study.samples import bodyloci
    >>> analysis = analyze(Study.simulated("A sample", bodyloci))
    >>> [bool(plot.marks) for plot in ModelCheck().update(analysis).plots]
    [True, True]
    """

    def __init__(self) -> None:
        self.bins = Plot(
            "Observed against predicted", recall_axis("Predicted recall"), recall_axis("Observed")
        )
        self.rivals = Plot("Rivals, on held-out data", "", "Log-loss per trial (lower is better)")

    def draw(self, result: Analysis) -> None:
        self.draw_adequacy(result.adequacy)

    def draw_adequacy(self, adequacy: Adequacy) -> None:
        self.bins.line([0, 1], [0, 1], color=GREY, dash="dashed", width=1)
        for label, bins in adequacy.calibration.groupby("condition", sort=False):
            self.bins.segments(
                bins.predicted, bins.low, bins.predicted, bins.high, label=str(label)
            )
            self.bins.dots(bins.predicted, bins.observed, str(label), size=7)
        rivals = adequacy.summary()
        loss = rivals["log_loss"].drop("Constant")
        self.rivals.x.categories(loss.index)
        self.rivals.rule(y=rivals["log_loss"]["Constant"], label="A constant")
        for x, (name, value) in enumerate(loss.items()):
            out = rivals["standing"][name] not in ("best", "not ruled out")
            label, color = ("Ruled out", GREY) if out else ("Not ruled out", INK)
            self.rivals.dots(
                x, value, label, color, 10, marker="x" if out else "circle", tips=[f"{value:.4f}"]
            )


class TimesCheck(View):
    """Observed against predicted response times, and how often their intervals hold.

    Examples
    --------
    >>> from rbitlab.inference.analysis import Study, analyze
    >>> from rbitlab.study.samples import response_times
    >>> analysis = analyze(Study.simulated("A sample", response_times))
    >>> [bool(plot.marks) for plot in TimesCheck().update(analysis).plots]
    [True, True]
    """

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
