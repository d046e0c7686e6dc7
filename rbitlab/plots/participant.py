"""One person's own results, on the page where they take part in an experiment."""

from typing import Any, TypedDict

import numpy as np
import pandas as pd

from rbitlab.inference.results import Fit
from rbitlab.plots.axis import Axis, recall_axis
from rbitlab.plots.plot import Plot
from rbitlab.plots.rates import draw_ellipses
from rbitlab.plots.view import View
from rbitlab.text import duration, listed

# A participant may have had no lesson yet, so the fit's own terms would mean nothing to them.
_IN_PLAIN_WORDS = {
    "one-sided": "your answers were too alike to measure your memory, as when a whole round is "
    "right or wrong. The curve is a cautious guess.",
    "not identified": "there were too few rounds to measure what a repetition gives you, so the "
    "curve assumes a typical gain.",
    "worse than a constant": "your answers do not follow a forgetting curve, so the numbers mean "
    "little. That can happen by luck in so few tests.",
}
_UNRELIABLE = "these answers do not settle your forgetting rate, so take it as a rough guess."


class OwnResults(TypedDict):
    fits: dict[str, Fit]  # of EF, by technique
    tests: dict[str, pd.DataFrame]  # by technique: each round's mean `delay` and `recall`


def _alpha_and_limits(fit: Fit) -> list[float]:
    return fit.summary().loc["alpha", ["estimate", "low", "high"]].tolist()


def _in_decimals(number: float) -> str:
    """Two digits, as 0.000039 and never as 3.9e-05."""
    return np.format_float_positional(number, precision=2, fractional=False, trim="-")


class OwnMemory(View):
    """One participant's recall, forgetting curves and ellipses. Draws `OwnResults`.

    Examples
    --------
    >>> import pandas as pd
    >>> import rbitlab as rb
    >>> from rbitlab import plots
    >>> schedule = rb.Schedule.evenly_spaced(5, gap=60, items=10)
    >>> trials = rb.simulate(rb.EF, rb.EF.defaults, schedule, rng=1)
    >>> tests = pd.DataFrame({"delay": 60, "recall": trials.groupby("block").correct.mean()})
    >>> result = {"fits": {"keys": rb.fit(rb.EF, trials)}, "tests": {"keys": tests.dropna()}}
    >>> plots.OwnMemory().sentence(result)
    'With keys, you recalled ... of 40 at a mean delay of 1 min, and your forgetting rate α is ...'
    """

    def __init__(self) -> None:
        delay = Axis("Delay after one exposure", 0, unit="s")
        recall = recall_axis("Recall, with 95% band")
        self.rates = Plot("Your recall", "Round of tests", recall_axis("Recalled"), width=250)
        self.curves = Plot("Your forgetting curve", delay, recall, width=290)
        self.ellipses = Plot("Your 95% ellipses", "", "", width=320)

    def draw(self, result: OwnResults) -> None:
        longest = 2 * max(tests["delay"].iloc[0] for tests in result["tests"].values())
        self.curves.x.high = longest
        delays = np.linspace(0, longest, 201)[1:]
        for place, (label, tests) in enumerate(result["tests"].items()):
            rounds = range(1, len(tests) + 1)
            ticks = rounds[:: 1 + len(rounds) // 10]
            self.rates.x.categories(ticks, at=ticks)
            tips = [f"{recall:.0%}" for recall in tests["recall"]]
            aside = 0.06 * (place - (len(result["tests"]) - 1) / 2)  # or equal dots would hide
            self.rates.series(np.add(rounds, aside), tests["recall"], label, tips=tips)

            # After one exposure, the curve depends on alpha alone.
            fit = result["fits"][label]
            curve, upper, lower = (
                fit.model.curve(fit.params | {"alpha": alpha}, [0], delays)
                for alpha in _alpha_and_limits(fit)
            )
            self.curves.line(delays, curve, label)
            self.curves.band(delays, lower, upper, label=label)
        draw_ellipses(self.ellipses, result["fits"])

    def sentence(self, result: OwnResults) -> str:
        sentences = []
        for label, fit in result["fits"].items():
            alpha, low, high = map(_in_decimals, _alpha_and_limits(fit))
            delay = duration(result["tests"][label]["delay"].mean())
            sentences.append(
                f"With {label}, you recalled {fit.table.correct.sum():.0f} of {fit.n} at a mean "
                f"delay of {delay}, and your forgetting rate α is {alpha} per second "
                f"({low} to {high})."
            )
        return " ".join(sentences)

    def table(self, result: OwnResults) -> list[dict[str, Any]]:
        rows = []
        for label, tests in result["tests"].items():
            for number, (delay, recall) in enumerate(tests[["delay", "recall"]].to_numpy(), 1):
                row = {"technique": label, "round": number, "mean delay (s)": delay}
                rows.append({**row, "recall": recall, **result["fits"][label].params})
        return rows

    def notes(self, result: OwnResults) -> list[str]:
        labels_by_note: dict[str, list[str]] = {}
        for label, fit in result["fits"].items():
            notes = (_IN_PLAIN_WORDS.get(problem.kind, _UNRELIABLE) for problem in fit.problems)
            for note in dict.fromkeys(notes):
                labels_by_note.setdefault(note, []).append(label)
        return [f"With {listed(labels)}, {note}" for note, labels in labels_by_note.items()]
