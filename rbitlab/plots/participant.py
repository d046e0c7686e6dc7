"""One person's own results."""

from typing import Any

import numpy as np

from rbitlab.plots.axis import Axis, recall_axis
from rbitlab.plots.plot import Plot
from rbitlab.plots.rates import FitsView, draw_ellipses
from rbitlab.plots.view import Result
from rbitlab.text import duration


def _alpha(fit: Any) -> list[float]:
    return fit.summary().loc["alpha", ["estimate", "low", "high"]].tolist()


class OwnMemory(FitsView):
    """By technique: EF's `fits`, and the `tests`, a table of each round's mean `delay` and `recall`."""

    def __init__(self) -> None:
        self.rates = Plot("Your recall", "Round of tests", recall_axis("Recalled"), width=250)
        delay = Axis("Delay after one exposure", 0, unit="s")
        self.curves = Plot(
            "Your forgetting curve", delay, recall_axis("Recall, with 95% band"), width=290
        )
        self.ellipses = Plot("Your 95% ellipses", "", "", width=320)

    def draw(self, result: Result) -> None:
        self.curves.x.high = longest = 2 * max(
            tests["delay"].iloc[0] for tests in result["tests"].values()
        )
        delays = np.linspace(0, longest, 201)[1:]
        for label, tests in result["tests"].items():
            fit, rounds = result["fits"][label], np.arange(len(tests)) + 1
            self.rates.x.categories(ticks := rounds[:: 1 + len(rounds) // 10].tolist(), at=ticks)
            self.rates.series(
                rounds, tests["recall"], label, tips=[f"{p:.0%}" for p in tests["recall"]]
            )
            # After one exposure, the curve depends on alpha alone.
            curve, *edges = (
                fit.model.curve(fit.params | {"alpha": a}, [0], delays) for a in _alpha(fit)
            )
            self.curves.line(delays, curve, label)
            self.curves.band(delays, *edges, label=label)
        draw_ellipses(self.ellipses, result["fits"])

    def sentence(self, result: Result) -> str:
        said = []
        for label, fit in result["fits"].items():
            alpha, low, high = _alpha(fit)
            delay = duration(result["tests"][label]["delay"].mean())
            said.append(
                f"With {label}, you recalled {fit.table.correct.sum():.0f} of {fit.n} at a mean delay of "
                f"{delay}, and your forgetting rate α is {alpha:.2g} per second ({low:.2g} to {high:.2g})."
            )
        return " ".join(said)

    def table(self, result: Result) -> Any:
        return [
            {"technique": label, "round": n, "mean delay (s)": delay, "recall": recall}
            | result["fits"][label].params
            for label, tests in result["tests"].items()
            for n, (delay, recall) in enumerate(tests[["delay", "recall"]].to_numpy(), 1)
        ]
