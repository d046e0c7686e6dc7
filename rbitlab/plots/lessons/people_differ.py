"""Lesson 7: the pooled method beside the mixed model, when people differ."""

from collections.abc import Iterable, Mapping
from typing import NotRequired, TypedDict

import numpy as np
import pandas as pd

from rbitlab.aliases import Array, Params
from rbitlab.inference.comparison.result import Comparison
from rbitlab.inference.results import Estimates, Fit, critical_value, share_interval
from rbitlab.plots.axis import Axis, recall_axis
from rbitlab.plots.findings import draw_participants
from rbitlab.plots.plot import Plot
from rbitlab.plots.rates import draw_ellipses
from rbitlab.plots.style import BLUE, GREY, INK, RED
from rbitlab.plots.view import View

_LIMIT_STEPS = np.array([0.4, 0.1])  # of log10 alpha and of beta: the axes grow by these


class RealAndAlike(View):
    """Each person's recall in a real group, beside that of simulated people who are all alike.

    Draws a dict with the two arrays of recall rates, `real` and `alike`.

    Examples
    --------
    >>> import numpy as np
    >>> from rbitlab import plots
    >>> result = {"real": np.array([0.1, 0.9]), "alike": np.array([0.4, 0.6])}
    >>> plots.RealAndAlike().sentence(result)
    'The 2 real people recalled from 10% to 90% of the words. If they all had the same ... 60%.'
    """

    def __init__(self) -> None:
        recall = recall_axis("Share of the words recalled")
        self.plot = Plot("Each dot is one person", recall, "", height=240)

    def draw(self, result: dict[str, Array]) -> None:
        self.plot.y.categories(["Simulated,\nall alike", "Real"])
        for row, (name, color) in enumerate([("alike", GREY), ("real", BLUE)]):
            rates = result[name]
            heights = row + np.linspace(-0.25, 0.25, len(rates))
            tips = [f"{rate:.0%}" for rate in rates]
            self.plot.dots(rates, heights, color=color, alpha=0.7, tips=tips)

    def sentence(self, result: dict[str, Array]) -> str:
        real, alike = result["real"], result["alike"]
        return (
            f"The {len(real)} real people recalled from {real.min():.0%} to {real.max():.0%} of "
            "the words. If they all had the same memory, luck alone would spread them from about "
            f"{alike.min():.0%} to {alike.max():.0%}."
        )

    def table(self, result: dict[str, Array]) -> dict[str, Array]:
        return {"real": np.sort(result["real"]), "simulated": np.sort(result["alike"])}


class TwoGroups(TypedDict):
    truth: Params  # of both groups
    pooled: dict[str, Estimates]  # by group
    mixed: NotRequired[Comparison]  # a rough answer comes without it
    number: NotRequired[int]  # of this study, in a search for a clear false alarm
    found: NotRequired[bool]  # whether it is one


def _estimates(result: TwoGroups) -> dict[str, dict[str, Estimates]]:
    """By method, and then by group."""
    mixed = {"mixed": result["mixed"].estimates} if "mixed" in result else {}
    return {"pooled": result["pooled"], **mixed}


def _search(result: TwoGroups) -> str:
    if "number" not in result:
        return ""
    if result["found"]:
        return f"Study {result['number']} was the first clear example. "
    return f"None of {result['number']} studies was a clear example, and this is the last. "


def _finding(gap: float, reach: float) -> str:
    interval = f"{gap:.2f} ± {reach:.2f}"
    if abs(gap) > reach:
        return f"{interval}, which leaves out zero: a false alarm"
    return f"{interval}, which includes zero: no difference is found"


class TwoAnalyses(View):
    """Two identical groups, by the pooled method and by the mixed model. Draws `TwoGroups`.

    Examples
    --------
    >>> import pandas as pd
    >>> import rbitlab as rb
    >>> from rbitlab import plots
    >>> schedule = rb.Schedule.evenly_spaced(5, gap=100, items=10)
    >>> trials = rb.simulate(rb.EF, rb.EF.defaults, schedule, 16, {"alpha": 0.3}, rng=1)
    >>> trials["condition"] = ["AB"[person % 2] for person in pd.factorize(trials.participant)[0]]
    >>> pooled = {c: rb.fit(rb.EF, own, pooled=True) for c, own in trials.groupby("condition")}
    >>> result = {"pooled": pooled, "mixed": rb.compare(trials, rb.EF)}
    >>> plots.TwoAnalyses().sentence(result)
    'With pooling, the 95% interval for the gap in log₁₀ α (A minus B) is ... With the mixed ...'
    """

    def __init__(self) -> None:
        self.people = Plot("The participants", "Estimated log₁₀ α", "Group", width=250)
        self.methods = [
            Plot(title, "", "", width=250) for title in ("Pooled, as one learner", "Mixed model")
        ]

    @staticmethod
    def pooled_gap(fits: Mapping[str, Estimates]) -> tuple[float, float]:
        """The first fit's log10 alpha minus the second's, and how far its 95% interval reaches."""
        first, second = (np.log10(fit.params["alpha"]) for fit in fits.values())
        variance = sum(fit.covariance("display").iloc[0, 0] for fit in fits.values())
        return first - second, critical_value(0.95) * np.sqrt(variance)

    def draw(self, result: TwoGroups) -> None:
        methods = _estimates(result)
        self.people.y.categories(result["pooled"])
        truth = np.array([np.log10(result["truth"]["alpha"]), result["truth"]["beta"]])
        # Both plots get the same limits, so that the ellipses' sizes can be compared.
        outlines = np.hstack([each.ellipse() for own in methods.values() for each in own.values()])
        farthest = np.abs(outlines.T - truth).max(axis=0)
        reach = np.ceil(farthest / _LIMIT_STEPS) * _LIMIT_STEPS
        for plot in self.methods:
            plot.x.low, plot.y.low = truth - reach
            plot.x.high, plot.y.high = truth + reach
        for plot, estimates in zip(self.methods, methods.values(), strict=False):
            draw_ellipses(plot, estimates, [result["truth"]])
        if "mixed" in methods:
            self._draw_people(methods["mixed"])
        else:
            self._draw_waiting(result["pooled"], truth)

    def _draw_waiting(self, groups: Iterable[str], truth: Array) -> None:
        """An empty plot would be hidden and lose its legend, and the page would jump."""
        self.people.text(truth[0], 0.5, "Fitting…")
        mixed = self.methods[1]
        for group in groups:
            mixed.line([], [], group)
        mixed.dots(truth[0], truth[1], "Truth", INK, marker="x", size=10)

    def _draw_people(self, groups: Mapping[str, Estimates]) -> None:
        """Only α: where people share one β, its estimates line up with α's and mislead."""
        for row, estimates in enumerate(groups.values()):
            assert estimates.population is not None
            own = estimates.population.estimates[:, 0]
            self.people.dots(own, row + np.linspace(-0.2, 0.2, len(own)), color=row, alpha=0.7)
            self.people.segments([own.mean()], row - 0.35, [own.mean()], row + 0.35, color=INK)

    def sentence(self, result: TwoGroups) -> str:
        pooling = (
            f"{_search(result)}With pooling, the 95% interval for the gap in log₁₀ α (A minus B) "
            f"is {_finding(*self.pooled_gap(result['pooled']))}."
        )
        if "mixed" not in result:
            return f"{pooling} The mixed model is still being fitted."
        gap, low, high = result["mixed"].effects.iloc[0]
        return f"{pooling} With the mixed model it is {_finding(gap, (high - low) / 2)}."

    def table(self, result: TwoGroups) -> pd.DataFrame:
        summaries = {
            (method, group): estimates.summary(scale="display")
            for method, groups in _estimates(result).items()
            for group, estimates in groups.items()
        }
        table = pd.concat(summaries, names=["method", "group"])
        return table.rename(index={"alpha": "log₁₀ α", "beta": "β"})


class EachPerson(View):
    """Each participant's own parameters, over the density of all. Draws a `Fit` of EF.

    Examples
    --------
    >>> import rbitlab as rb
    >>> from rbitlab import plots
    >>> schedule = rb.Schedule.evenly_spaced(5, gap=100, items=10)
    >>> trials = rb.simulate(rb.EF, rb.EF.defaults, schedule, 16, {"alpha": 0.3}, rng=1)
    >>> plots.EachPerson().sentence(rb.fit(rb.EF, trials))
    'The estimates of these 16 people run from ... in log₁₀ α, and from ... in β.'
    """

    def __init__(self) -> None:
        self.plot = Plot("Each participant, and their density", "", "")

    def draw(self, result: Fit) -> None:
        draw_participants(self.plot, {"Participants": result})

    def sentence(self, result: Fit) -> str:
        table = self.table(result)
        alpha, beta = (f"from {table[name].min():.2f} to {table[name].max():.2f}" for name in table)
        return (
            f"The estimates of these {len(table)} people run {alpha} in log₁₀ α, and {beta} in β."
        )

    def table(self, result: Fit) -> pd.DataFrame:
        own = result.participants
        return pd.DataFrame({"log₁₀ α": np.log10(own["alpha"]), "β": own["beta"]})


class PValues(TypedDict):
    gap: float  # the true difference in log10 alpha
    spreads: Array  # SDs between participants
    p: Array  # [run, spread, pooled or mixed]; NaN for a failed fit


class FalseAlarms(View):
    """How often each method finds a difference, as people differ more. Draws `PValues`.

    Parameters
    ----------
    simple : str
        The name of the method that is set against the mixed model.
    between : str
        Who or what differs.

    Examples
    --------
    >>> import numpy as np
    >>> from rbitlab import plots
    >>> p = np.array([[[0.01, 0.4]], [[0.2, 0.6]]])  # two studies, at one spread
    >>> plots.FalseAlarms().table({"gap": 0, "spreads": [0.3], "p": p})["found"].tolist()
    [0.5, 0.0]
    """

    def __init__(self, simple: str = "Pooled", between: str = "participants") -> None:
        self.simple = simple
        spread = Axis(f"SD of log₁₀ α between {between}", -0.02, 0.52)
        found = Axis("Studies that find a difference", 0, 1, unit="%")
        self.plot = Plot("", spread, found, height=360)

    def draw(self, result: PValues) -> None:
        self.plot.title = "A real difference, found" if result["gap"] else "False positives"
        self.plot.rule(y=0.05, label="5%")
        table = self.table(result)
        for method, color in ((self.simple, RED), ("Mixed", BLUE)):
            rows = table.loc[method]
            tips = [f"{share:.1%}" for share in rows["found"]]
            self.plot.series(rows.index, rows["found"], method, color, tips=tips)
            self.plot.band(rows.index, rows["low"], rows["high"], label=method)

    def sentence(self, result: PValues) -> str:
        table = self.table(result)
        widest = max(result["spreads"])

        def share(method: str) -> str:
            row = table.loc[method].loc[widest]
            return f"{row['found']:.0%} ({row['low']:.0%} to {row['high']:.0%})"

        kind = "the real difference" if result["gap"] else "a false difference"
        return (
            f"At an SD of {widest:g}, the {self.simple.lower()} method finds {kind} in "
            f"{share(self.simple)} of studies, and the mixed model in {share('Mixed')}. "
            f"Each dot is {len(result['p']):,} simulated studies, with a 95% Monte Carlo interval. "
            f"Failed fits, which count as finding nothing: {table['failed'].sum()}."
        )

    def table(self, result: PValues) -> pd.DataFrame:
        runs = len(result["p"])
        index = pd.MultiIndex.from_product(
            [[self.simple, "Mixed"], result["spreads"]], names=["method", "SD"]
        )
        p = result["p"].transpose().reshape(len(index), runs)
        found = (p < 0.05).sum(axis=1)
        low, high = share_interval(found, runs)
        failed = np.isnan(p).sum(axis=1)
        return pd.DataFrame(
            {"found": found / runs, "low": low, "high": high, "failed": failed}, index
        )
