"""What published studies tell: a posterior from rates, and a forest plot."""

import numpy as np
import pandas as pd

from rbitlab.inference.published.from_rates import RatesPosterior
from rbitlab.inference.published.meta import MetaAnalysis
from rbitlab.plots.axis import parameter_label, recall_axis
from rbitlab.plots.plot import Plot
from rbitlab.plots.style import BLUE, GREEN, GREY, INK, RED
from rbitlab.plots.view import View


class PosteriorFromRates(View):
    """The result of `fit_rates`. A model of one parameter gets only the first plot."""

    def __init__(self) -> None:
        self.rates = Plot("Can the model give these rates?", "Test", recall_axis("Recall"))
        self.draws = Plot("The parameters that could", "", "")

    def draw(self, result: RatesPosterior) -> None:
        tests, (low, high) = (
            range(len(result.rates)),
            np.quantile(result.replicated, [0.025, 0.975], axis=0),
        )
        self.rates.x.categories(range(1, len(tests) + 1))
        self.rates.bars(tests, high + 0.002, "95% of replicas", BLUE, 0.4, low - 0.002, alpha=0.35)
        self.rates.dots(tests, result.rates, "The paper", INK)
        if len(pair := result.model.params[:2]) == 2:
            self.draws.x.label, self.draws.y.label = map(parameter_label, pair)
            x, y = result.draws("display").to_numpy()[:500, :2].T
            self.draws.dots(x, y, "Posterior draws", BLUE, 4, 0.3)

    def sentence(self, result: RatesPosterior) -> str:
        rows = zip(result.model.params, self.table(result).to_numpy(), strict=True)
        return " ".join(
            f"{param.label} is {x:.2f} (95% interval {low:.2f} to {high:.2f}; SE {sd:.2g})."
            for param, (x, low, high, sd) in rows
        )

    def notes(self, result: RatesPosterior) -> list[str]:
        return result.notes()

    def table(self, result: RatesPosterior) -> pd.DataFrame:
        return result.summary(scale="display").assign(se=result.draws("display").std())


class Forest(View):
    """The result of `meta_analyze`. A square's area shows the study's weight."""

    def __init__(self, height: int = 380) -> None:
        self.plot = Plot("Each study, and all together", "", "", height=height)

    def draw(self, result: MetaAnalysis) -> None:
        table, plot = result.summary(), self.plot
        plot.x.label = f"{result.param.label}, with 95% interval"
        plot.y.categories(table.index[::-1])
        for row, (x, low, high, weight, source) in enumerate(table.to_numpy()):
            y = len(table) - 1 - row
            if row == len(result.studies):
                plot.rule(x=x)
                plot.area([low, x, high, x], [y, y + 0.3, y, y - 0.3], color=INK, alpha=0.85)
            elif row > len(result.studies):
                plot.segments(low, y, high, y, color=GREY, width=4)
            elif weight:
                label, color = (
                    f"From {source.replace('estimate', 'an estimate')}",
                    {"trials": BLUE, "rates": RED, "estimate": GREEN}[source],
                )
                plot.segments(low, y, high, y, color=color)
                plot.dots(
                    x,
                    y,
                    label,
                    color,
                    24 * weight**0.5,
                    marker="square",
                    tips=[f"Weight {weight:.0%}"],
                )

    def sentence(self, result: MetaAnalysis) -> str:
        x, low, high = result.summary().iloc[len(result.studies), :3]
        return (
            f"Over {result.count} studies, {result.param.label} is {x:.2f} (95% interval {low:.2f} to "
            f"{high:.2f}). The SD between studies is τ = {result.tau:.2g}, and I² = {result.i2:.0%}."
        )

    def notes(self, result: MetaAnalysis) -> list[str]:
        return list(result.problems)

    def table(self, result: MetaAnalysis) -> pd.DataFrame:
        return result.summary()
