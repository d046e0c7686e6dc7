"""Recall rates beside confidence ellipses: the two ways to read one experiment."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from rbitlab.plots.axis import parameter_label, recall_axis
from rbitlab.plots.plot import Plot
from rbitlab.plots.style import INK
from rbitlab.plots.view import Result, View
from rbitlab.text import p_value


def draw_rates(plot: Plot, rates: Any) -> None:
    """`rates` as `recall_rates` gives them, with the blocks numbered from 1."""
    conditions, blocks = (rates.index.get_level_values(level).to_numpy() for level in (0, 1))
    names, places = np.unique(blocks, return_inverse=True)
    plot.x.categories(range(1, len(names) + 1))
    values, labels = rates[["recall", "low", "high"]].to_numpy(), list(dict.fromkeys(conditions))
    for i, label in enumerate(labels):
        x = places[conditions == label] + 0.12 * ((i + 0.5) / len(labels) - 0.5)
        recall, low, high = values[conditions == label].T
        plot.series(x, recall, label, tips=[f"{label}: {rate:.1%}" for rate in recall])
        plot.segments(x, low, x, high, label=label)


def draw_ellipses(
    plot: Plot, fits: Mapping[str, Any], truths: Iterable[Mapping[str, float]] = ()
) -> None:
    """The 95% regions of the first two parameters that vary between conditions, and a cross at each truth."""

    def place(values: Mapping[str, float]) -> list[Any]:
        return [
            param.rescale(param.to_fitting(values[param.name]), "display")[0] for param in params
        ]

    params = []
    for label, fit in fits.items():
        if len(names := [name for name in fit.model.varying if name not in fit.held][:2]) == 2:
            params = [fit.model[name] for name in names]
            plot.x.label, plot.y.label = map(parameter_label, params)
            outline, (x, y) = fit.ellipse(names), place(fit.params)
            plot.line(outline[0], outline[1], label, width=1.5)
            plot.area(outline[0], outline[1], label)
            plot.dots(x, y, label, size=6)
    for x, y in filter(None, map(place, truths)):
        plot.dots(x, y, "Truth", INK, marker="x", size=10)


class FitsView(View):
    """A view whose result holds `fits` by name. Their problems are its notes."""

    def notes(self, result: Result) -> list[str]:
        return [
            f"{label}: {problem}"
            for label, fit in result["fits"].items()
            for problem in fit.problems
        ]


class _RatesAndFits(FitsView):
    def table(self, result: Result) -> Any:
        rows = []
        for label, fit in result["fits"].items():
            rates = result["rates"].loc[label]
            rows += [
                (label, f"recall, test {n}", *row[:3]) for n, row in enumerate(rates.to_numpy(), 1)
            ]
            estimates = fit.summary(scale="display").to_numpy()
            rows += [
                (label, param.label, *row[:3])
                for param, row in zip(fit.model.params, estimates, strict=True)
            ]
        return [
            dict(zip(("condition", "measure", "estimate", "95% low", "95% high"), row, strict=True))
            for row in rows
        ]


class RatesAndEllipses(_RatesAndFits):
    """Two conditions' `rates`, block `tests`, `fits` and `truths`, and `p` for a difference in parameters."""

    def __init__(self) -> None:
        self.rates = Plot("Recall rates", "Test", recall_axis("Recall, with 95% interval"))
        self.ellipses = Plot("Parameters, with 95% ellipses", "", "")

    def draw(self, result: Result) -> None:
        draw_rates(self.rates, result["rates"])
        draw_ellipses(self.ellipses, result["fits"], result["truths"].values())

    def sentence(self, result: Result) -> str:
        (first, truth), (second, other_truth) = result["truths"].items()
        gaps, p = result["tests"][["difference", "p_value"]].to_numpy().T
        widest = np.abs(gaps).argmax()
        by_rates = f"The t-tests find no difference in recall at any of the {len(p)} tests."
        if (p < 0.05).any():
            by_rates = (
                f"Recall differs at {(p < 0.05).sum()} of the {len(p)} tests, by t-test. The widest gap is "
                f"{100 * abs(gaps[widest]):.0f} points, in favour of {first if gaps[widest] > 0 else second} "
                f"({p_value(p[widest])})."
            )
        verdict = {
            (False, False): "show no difference ({p}), and in truth there is none",
            (False, True): "show no difference ({p}): this sample misses a real one",
            (True, True): "differ ({p}), as they truly do. The estimate of α is lower for {slower}",
            (True, False): "differ ({p}): a false alarm, as about 1 sample in 20 gives",
        }[bool(result["p"] < 0.05), truth != other_truth]
        slower = min(result["fits"], key=lambda name: result["fits"][name].params["alpha"])
        return f"{by_rates} The parameters {verdict.format(p=p_value(result['p']), slower=slower)}."


class TwoStudies(_RatesAndFits):
    """`rates`, `fits` and `truths` by arm, and the arms of each of the two `studies`."""

    def __init__(self) -> None:
        self.studies = [
            Plot(f"Study {n}", "Test", recall_axis("Recall"), width=230) for n in (1, 2)
        ]
        self.ellipses = Plot("Parameters, with 95% ellipses", "", "", width=330)

    def draw(self, result: Result) -> None:
        for plot, arms in zip(self.studies, result["studies"], strict=True):
            draw_rates(plot, result["rates"].loc[arms])
        draw_ellipses(self.ellipses, result["fits"], result["truths"].values())

    def sentence(self, result: Result) -> str:
        def ranked(scores: Mapping[str, float], style: str, best_is_high: bool = True) -> str:
            arms = sorted(scores, key=scores.__getitem__, reverse=best_is_high)
            return ", ".join(f"{arm}\xa0{scores[arm]:{style}}" for arm in arms)

        first_test = {arm: result["rates"]["recall"][arm].iloc[0] for arm in result["fits"]}
        log_alpha = {arm: np.log10(fit.params["alpha"]) for arm, fit in result["fits"].items()}
        return (
            f"From best to worst by recall on test 1: {ranked(first_test, '.0%')}. "
            f"By the estimated log₁₀ α: {ranked(log_alpha, '.2f', best_is_high=False)}."
        )
