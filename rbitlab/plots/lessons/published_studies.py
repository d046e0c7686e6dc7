"""Lesson 12: a posterior from a paper's rates, and a forest plot of several studies."""

import numpy as np
import pandas as pd

from rbitlab.inference.published.from_rates import RatesPosterior
from rbitlab.inference.published.meta import MetaAnalysis
from rbitlab.plots.axis import parameter_label, recall_axis
from rbitlab.plots.plot import Plot
from rbitlab.plots.style import BLUE, GREEN, GREY, INK, RED
from rbitlab.plots.view import View

_MOST_DRAWS = 500
_THINNEST_BAR = 0.004  # so that an interval of no width can still be seen
_LABEL_AND_COLOR = {
    "trials": ("From trials", BLUE),
    "rates": ("From rates", RED),
    "estimate": ("From an estimate", GREEN),
}


class PosteriorFromRates(View):
    """A paper's rates among their replicas, and the posterior. Draws the result of `rb.fit_rates`.

    A model of one parameter gets only the first plot.

    Examples
    --------
    >>> import rbitlab as rb
    >>> from rbitlab import plots
    >>> schedule = rb.Schedule.evenly_spaced(4, gap=100, items=10)
    >>> posterior = rb.fit_rates(rb.EF, [0.37, 0.55, 0.7], schedule, participants=12, rng=1)
    >>> plots.PosteriorFromRates().sentence(posterior)
    'log₁₀ α is ... (95% interval ...). β is ...'
    """

    def __init__(self) -> None:
        self.rates = Plot("Can the model give these rates?", "Test", recall_axis("Recall"))
        self.draws = Plot("The parameters that could give them", "", "")

    def draw(self, result: RatesPosterior) -> None:
        tests = range(len(result.rates))
        low, high = np.quantile(result.replicated, [0.025, 0.975], axis=0)
        bottom, top = low - _THINNEST_BAR / 2, high + _THINNEST_BAR / 2
        self.rates.x.categories(range(1, len(tests) + 1))
        self.rates.bars(
            tests, top, "95% of simulated studies", BLUE, width=0.4, bottom=bottom, alpha=0.35
        )
        self.rates.dots(tests, result.rates, "The paper", INK)
        pair = result.model.params[:2]
        if len(pair) == 2:
            self.draws.x.label, self.draws.y.label = map(parameter_label, pair)
            x, y = result.draws("display").to_numpy()[:_MOST_DRAWS, :2].T
            self.draws.dots(x, y, "Guesses that were kept", BLUE, size=4, alpha=0.3)

    def sentence(self, result: RatesPosterior) -> str:
        sentences = []
        rows = zip(result.model.params, self.table(result).to_numpy(), strict=True)
        for param, (estimate, low, high, se) in rows:
            ends = result.open_ends.get(param.name, ())
            if len(ends) == 2:
                found = "cannot be estimated"
            elif ends:
                found = f"is at most {high:.2f}" if "low" in ends else f"is at least {low:.2f}"
            else:
                found = f"is {estimate:.2f} (95% interval {low:.2f} to {high:.2f}; SE {se:.2g})"
            sentences.append(f"{param.label} {found}.")
        return " ".join(sentences)

    def notes(self, result: RatesPosterior) -> list[str]:
        return result.notes()

    def table(self, result: RatesPosterior) -> pd.DataFrame:
        table = result.summary(scale="display")
        return table.assign(se=np.nan if result.open_ends else result.draws("display").std())


class Forest(View):
    """A forest plot, where a square's area is its study's weight. Draws `rb.meta_analyze`'s result.

    Parameters
    ----------
    height : int
        In pixels.

    Examples
    --------
    >>> import rbitlab as rb
    >>> from rbitlab import plots
    >>> pooled = rb.meta_analyze({"A": (-2.1, 0.1), "B": (-2.5, 0.1), "C": (-2.3, 0.1)})
    >>> view = plots.Forest().update(pooled)
    >>> view.sentence(pooled)
    'Over 3 studies, effect is -2.30 (95% interval ...'
    >>> figure = view.plot.figure  # to show or save with Bokeh
    """

    def __init__(self, height: int = 380) -> None:
        self.plot = Plot("Each study, and all together", "", "", height=height)

    def draw(self, result: MetaAnalysis) -> None:
        plot = self.plot
        # The studies come first, then their mean, and then the prediction for a new study.
        table = result.summary()
        row_of_mean = len(result.studies)
        plot.x.label = f"{result.param.label}, with 95% interval"
        names = list(table.index)
        names[row_of_mean] = "Mean of all"
        plot.y.categories(names[::-1])
        for row, (x, low, high, weight, source) in enumerate(table.to_numpy()):
            y = len(table) - 1 - row
            if row == row_of_mean:
                plot.rule(x=x)
                plot.area([low, x, high, x], [y, y + 0.3, y, y - 0.3], color=INK, alpha=0.85)
            elif row > row_of_mean:
                plot.segments(low, y, high, y, color=GREY, width=4)
            elif weight:
                label, color = _LABEL_AND_COLOR[source]
                side = 24 * np.sqrt(weight)
                plot.segments(low, y, high, y, color=color)
                plot.dots(x, y, label, color, side, marker="square", tips=[f"Weight {weight:.0%}"])

    def sentence(self, result: MetaAnalysis) -> str:
        mean, low, high = result.summary().iloc[len(result.studies), :3]
        return (
            f"Over {result.count} studies, {result.param.label} is {mean:.2f} (95% interval "
            f"{low:.2f} to {high:.2f}). Their true values differ with an estimated SD of "
            f"{result.tau:.2f}."
        )

    def notes(self, result: MetaAnalysis) -> list[str]:
        return list(result.problems)

    def table(self, result: MetaAnalysis) -> pd.DataFrame:
        table = result.summary()
        is_mean = np.arange(len(table)) == len(result.studies)
        table["I²"] = np.where(is_mean, f"{result.i2:.0%}", "")
        return table.rename(index={"Pooled": "Mean of all"})
