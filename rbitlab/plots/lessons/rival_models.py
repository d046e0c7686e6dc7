"""Lesson 8: what each model predicts, and whether data can tell the models apart."""

from typing import Any, TypedDict

import numpy as np
import pandas as pd

from rbitlab.aliases import Array
from rbitlab.inference.results import share_interval
from rbitlab.plots.axis import log_time_axis, recall_axis
from rbitlab.plots.plot import Plot
from rbitlab.plots.style import INK
from rbitlab.plots.view import View
from rbitlab.text import duration

_NO_CHANGE = 0.05  # points of recall, which round to 0.0


def _test_names(count: int) -> list[str]:
    return [*map(str, range(1, count)), "Final"]


class RecallByGap(TypedDict):
    gap: float  # the chosen gap between practices
    tests: dict[str, Array]  # by model: recall at each test, for that gap
    gaps: Array
    final: dict[str, Array]  # by model: recall at the final test, for each of the gaps


class Spacing(View):
    """What each model makes of spacing the practices. Draws `RecallByGap`.

    Examples
    --------
    >>> from rbitlab import plots
    >>> result = {"gap": 600, "tests": {"PPE": [0.7, 0.6]}}
    >>> result |= {"gaps": [10, 600], "final": {"PPE": [0.4, 0.6]}}
    >>> plots.Spacing().sentence(result)
    'Against gaps of 10 s, a gap of 10 min raises final recall under PPE (by 20.0 points).'
    """

    def __init__(self) -> None:
        gap = log_time_axis("Gap between practices")
        self.tests = Plot("One schedule, six models", "Test", recall_axis())
        self.final = Plot("The final test, at every gap", gap, recall_axis())

    def draw(self, result: RecallByGap) -> None:
        self.final.x.low, self.final.x.high = result["gaps"][[0, -1]]
        self.final.rule(x=result["gap"])
        for name, recall in result["tests"].items():
            tips = [f"{name}: {p:.0%}" for p in recall]
            self.tests.series(range(len(recall)), recall, name, tips=tips)
            self.final.line(result["gaps"], result["final"][name], name)
        self.tests.x.categories(_test_names(len(recall)))

    def sentence(self, result: RecallByGap) -> str:
        shortest = result["gaps"][0]
        if result["gap"] == shortest:
            return (
                "These gaps are as short as they go. Lengthen them, and see what each model makes "
                "of it."
            )
        raised, lowered, unchanged = [], [], []
        for name, gain in _gains_over_massed(result).items():
            if gain > _NO_CHANGE:
                raised.append(f"{name} (by {gain:.1f} points)")
            elif gain < -_NO_CHANGE:
                lowered.append(f"{name} (by {-gain:.1f})")
            else:
                unchanged.append(name)
        effects = {
            "raises final recall": raised,
            "lowers final recall": lowered,
            "changes nothing": unchanged,
        }
        found = ". It ".join(
            f"{effect} under {', '.join(names)}" for effect, names in effects.items() if names
        )
        return f"Against gaps of {duration(shortest)}, a gap of {duration(result['gap'])} {found}."

    def table(self, result: RecallByGap) -> dict[str, list[Any]]:
        return {
            "model": list(result["tests"]),
            "final recall": [recall[-1] for recall in result["tests"].values()],
            "gain over massed (points)": list(_gains_over_massed(result).values()),
        }


def _gains_over_massed(result: RecallByGap) -> dict[str, float]:
    """By model: the points of final recall that the chosen gap gains over the shortest."""
    return {
        name: 100 * (recall[-1] - result["final"][name][0])
        for name, recall in result["tests"].items()
    }


class Imitation(TypedDict):
    truth: str  # the models' names
    rival: str
    recall: Array  # [truth or refitted rival, list, test]
    gap: float  # of the second list
    lead: float  # the true model's expected lead in log-likelihood, at that gap
    gaps: Array
    evidence: Array  # that lead, at each of the gaps


class TellingApart(View):
    """How closely a rival can imitate the true model, and where it fails. Draws an `Imitation`.

    Examples
    --------
    >>> import numpy as np
    >>> from rbitlab import plots
    >>> result = {"truth": "PPE", "rival": "EF", "recall": np.array([[[0.5]], [[0.6]]]), "lead": 2}
    >>> result |= {"gaps": np.array([60, 3600]), "evidence": np.array([2, 9])}
    >>> plots.TellingApart().sentence(result)
    'The dots are PPE, ... They miss by at most 10.0 points, ... The best gap is near 1 h.'
    """

    def __init__(self) -> None:
        gap = log_time_axis("Gap of the second list")
        self.tests = Plot("The rival's best imitation", "Test", recall_axis())
        self.evidence = Plot("Evidence against the rival", gap, "Expected lead in log-likelihood")

    def draw(self, result: Imitation) -> None:
        truth, rival = result["recall"]
        places = np.arange(truth.shape[1])
        for label, true, imitated in zip(["First list", "Second list"], truth, rival, strict=True):
            self.tests.dots(places, true, label)
            self.tests.line(places, imitated, label, width=1.5)
        self.tests.x.categories(_test_names(len(places)))
        self.evidence.x.low, self.evidence.x.high = result["gaps"][[0, -1]]
        self.evidence.rule(y=[0, 3])
        self.evidence.line(result["gaps"], result["evidence"], color=INK)
        self.evidence.dots(result["gap"], result["lead"], color=INK, size=11)

    def sentence(self, result: Imitation) -> str:
        truth, rival = result["recall"]
        miss = 100 * np.abs(truth - rival).max()
        text = (
            f"The dots are {result['truth']}, and the lines are {result['rival']} refitted to "
            f"them. They miss by at most {miss:.1f} points, so the true model can expect a lead of "
            f"{result['lead']:.1f}."
        )
        if result["evidence"].max() > 0.5:
            best_gap = result["gaps"][result["evidence"].argmax()]
            text += f" The best gap is near {duration(best_gap)}."
        return text

    def table(self, result: Imitation) -> dict[str, Array]:
        return {"gap (s)": result["gaps"], "expected lead": result["evidence"]}


class Wins(TypedDict):
    names: list[str]  # of the models
    wins: Array  # counts of studies [true model, chosen model]
    failed: int  # fits that did not converge


class Confusion(View):
    """Which model is chosen when each is true, as a confusion matrix. Draws `Wins`.

    Examples
    --------
    >>> import numpy as np
    >>> from rbitlab import plots
    >>> result = {"names": ["EF", "PPE"], "wins": np.array([[10, 0], [3, 7]]), "failed": 0}
    >>> plots.Confusion().sentence(result)
    'The true model wins 17 of 20 studies ... The commonest error is to take PPE for EF.'
    """

    def __init__(self) -> None:
        self.plot = Plot("Which model wins?", "Chosen model", "True model", height=360)

    def draw(self, result: Wins) -> None:
        wins = result["wins"][::-1]  # the first model at the top
        y, x = np.indices(wins.shape).reshape(2, -1)
        share = wins.ravel() / wins[0].sum()
        self.plot.bars(x, y + 0.5, width=1, bottom=y - 0.5, alpha=0.04 + 0.55 * share)
        self.plot.text(x, y, [str(count) if count else "" for count in wins.ravel()])
        self.plot.x.categories(result["names"])
        self.plot.y.categories(result["names"][::-1])
        self.plot.figure.grid.visible = False

    def sentence(self, result: Wins) -> str:
        wins, names = result["wins"], result["names"]
        right, total = wins.trace(), wins.sum()
        low, high = share_interval(right, total)
        text = (
            f"The true model wins {right} of {total} studies ({low:.0%} to {high:.0%}, with 95% "
            f"confidence); {result['failed']} of {total * len(names)} fits did not converge."
        )
        errors = wins - np.diag(wins.diagonal())
        if errors.any():
            true, chosen = np.unravel_index(errors.argmax(), errors.shape)
            text += f" The commonest error is to take {names[true]} for {names[chosen]}."
        return text

    def table(self, result: Wins) -> pd.DataFrame:
        true_model = pd.Index(result["names"], name="true model")
        return pd.DataFrame(result["wins"], index=true_model, columns=result["names"])
