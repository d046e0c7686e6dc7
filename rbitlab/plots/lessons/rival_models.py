"""Models side by side: what each predicts, and whether data can tell them apart."""

import numpy as np
import pandas as pd

from rbitlab.inference.results import share_interval
from rbitlab.plots.axis import log_time_axis, recall_axis
from rbitlab.plots.plot import Plot
from rbitlab.plots.style import INK
from rbitlab.plots.view import Result, View
from rbitlab.text import duration


class Spacing(View):
    """By model: recall at the `tests` for the chosen `gap`, and at the `final` one over all `gaps`."""

    def __init__(self) -> None:
        self.tests = Plot("One schedule, six models", "Test", recall_axis())
        self.final = Plot(
            "The final test, at every gap", log_time_axis("Gap between practices"), recall_axis()
        )

    def draw(self, result: Result) -> None:
        self.final.x.low, self.final.x.high = result["gaps"][[0, -1]]
        self.final.rule(x=result["gap"])
        for name, recall in result["tests"].items():
            self.tests.series(
                range(len(recall)), recall, name, tips=[f"{name}: {p:.0%}" for p in recall]
            )
            self.final.line(result["gaps"], result["final"][name], name)
        self.tests.x.categories([*map(str, range(1, len(recall))), "Final"])

    def sentence(self, result: Result) -> str:
        table = self.table(result)
        gains = dict(zip(table["model"], table["gain over massed (points)"], strict=True))
        groups = {
            "raises final recall": [
                f"{name} (by {gain:.1f} points)" for name, gain in gains.items() if gain > 0.05
            ],
            "lowers final recall": [
                f"{name} (by {-gain:.1f})" for name, gain in gains.items() if gain < -0.05
            ],
            "changes nothing": [name for name, gain in gains.items() if abs(gain) <= 0.05],
        }
        found = ". It ".join(
            f"{effect} under {', '.join(names)}" for effect, names in groups.items() if names
        )
        if result["gap"] == result["gaps"][0]:
            return "These gaps are as short as they go. Lengthen them, and see what each model makes of it."
        return f"Against gaps of {duration(result['gaps'][0])}, a gap of {duration(result['gap'])} {found}."

    def table(self, result: Result) -> dict[str, list]:
        final = [float(recall[-1]) for recall in result["tests"].values()]
        gains = [
            100 * (p - float(curve[0]))
            for p, curve in zip(final, result["final"].values(), strict=True)
        ]
        return {
            "model": list(result["tests"]),
            "final recall": final,
            "gain over massed (points)": gains,
        }


class TellingApart(View):
    """The `truth`'s and the refitted `rival`'s `recall` [list, test], and the `evidence` over `gaps`."""

    def __init__(self) -> None:
        self.tests = Plot("The rival's best imitation", "Test", recall_axis())
        lead = "Expected lead in log-likelihood"
        self.evidence = Plot(
            "Evidence against the rival", log_time_axis("Gap of the second list"), lead
        )

    def draw(self, result: Result) -> None:
        truth, rival = result["recall"]
        places = np.arange(truth.shape[1])
        for label, true, imitated in zip(["First list", "Second list"], truth, rival, strict=True):
            self.tests.dots(places, true, label)
            self.tests.line(places, imitated, label, width=1.5)
        self.tests.x.categories([*map(str, places[1:]), "Final"])
        self.evidence.x.low, self.evidence.x.high = result["gaps"][[0, -1]]
        self.evidence.rule(y=[0, 3])
        self.evidence.line(result["gaps"], result["evidence"], color=INK)
        self.evidence.dots(result["gap"], result["lead"], color=INK, size=11)

    def sentence(self, result: Result) -> str:
        miss = 100 * np.abs(np.subtract(*result["recall"])).max()
        best = f" The best gap is near {duration(result['gaps'][result['evidence'].argmax()])}."
        return (
            f"The dots are {result['truth']}, and the lines are {result['rival']} refitted to them. They "
            f"miss by at most {miss:.1f} points, so the true model can expect a lead of {result['lead']:.1f}."
        ) + best * bool(result["evidence"].max() > 0.5)

    def table(self, result: Result) -> Result:
        return {"gap (s)": result["gaps"], "expected lead": result["evidence"]}


class Confusion(View):
    """`wins[true model, chosen model]` among the `names`, and the count of `failed` fits."""

    def __init__(self) -> None:
        self.plot = Plot("Which model wins?", "Chosen model", "True model", height=360)

    def draw(self, result: Result) -> None:
        wins, names = result["wins"][::-1], result["names"]
        y, x = np.indices(wins.shape).reshape(2, -1)
        self.plot.bars(
            x, y + 0.5, width=1, bottom=y - 0.5, alpha=0.04 + 0.55 * wins.ravel() / wins[0].sum()
        )
        self.plot.text(x, y, [str(count or "") for count in wins.ravel()])
        self.plot.x.categories(names)
        self.plot.y.categories(names[::-1])
        self.plot.figure.grid.visible = False

    def sentence(self, result: Result) -> str:
        wins, names = result["wins"], result["names"]
        right, total, errors = wins.trace(), wins.sum(), wins - np.diag(wins.diagonal())
        low, high = share_interval(right, total)
        true, chosen = np.unravel_index(errors.argmax(), errors.shape)
        return (
            f"The true model wins {right} of {total} studies ({low:.0%} to {high:.0%}, with 95% "
            f"confidence); {result['failed']} of {total * len(names)} fits did not converge."
        ) + f" The commonest error is to take {names[true]} for {names[chosen]}." * bool(
            errors.any()
        )

    def table(self, result: Result) -> pd.DataFrame:
        return pd.DataFrame(
            result["wins"], pd.Index(result["names"], name="true model"), result["names"]
        )
