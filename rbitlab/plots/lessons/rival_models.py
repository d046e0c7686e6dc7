"""Lesson 8: what each model predicts, and whether data can tell the models apart."""

from typing import Any, TypedDict

import numpy as np
import pandas as pd

from rbitlab.aliases import Array
from rbitlab.inference.results import share_interval
from rbitlab.plots.axis import log_time_axis, recall_axis
from rbitlab.plots.plot import Plot
from rbitlab.plots.style import BLUE, GREEN, GREY, INK, RED
from rbitlab.plots.view import View
from rbitlab.text import duration, listed

_NO_CHANGE = 0.05  # points of recall, which round to 0.0
# Models that agree on what spacing does share a colour. The second of each pair is dashed.
_LOOKS = {
    "EF": (BLUE, "solid", "circle"),
    "Weibull": (BLUE, "dashed", "triangle"),
    "ACT-R": (RED, "solid", "circle"),
    "Practice": (RED, "dashed", "triangle"),
    "P&A": (GREEN, "solid", "circle"),
    "PPE": (GREEN, "dashed", "triangle"),
}
_LEAD_THAT_COUNTS = 3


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
    'Compared with 10 s, a gap of 10 min raises final recall under PPE (by 20.0 points).'
    """

    def __init__(self) -> None:
        gap = log_time_axis("Gap between practices")
        self.tests = Plot("Each test, at your gap", "Test", recall_axis())
        self.final = Plot("The final test, at every gap", gap, recall_axis())

    def draw(self, result: RecallByGap) -> None:
        self.final.x.low, self.final.x.high = result["gaps"][[0, -1]]
        self.final.rule(x=result["gap"], label="Your gap")
        for name, recall in result["tests"].items():
            color, dash, marker = _LOOKS.get(name, (None, "solid", "circle"))
            places = range(len(recall))
            tips = [f"{name}: {p:.0%}" for p in recall]
            self.tests.line(places, recall, name, color, width=1.5, dash=dash)
            self.tests.dots(places, recall, name, color, marker=marker, tips=tips)
            self.final.line(result["gaps"], result["final"][name], name, color, dash=dash)
        self.tests.x.categories(_test_names(len(recall)))

    def sentence(self, result: RecallByGap) -> str:
        shortest = result["gaps"][0]
        if result["gap"] == shortest:
            return (
                "These gaps are as short as they go. Lengthen them, and see what each model makes "
                "of it."
            )
        raised, lowered, unchanged = [], [], []
        for model, gain in _gains_over_massed(result).items():
            name = "the Practice model" if model == "Practice" else model  # also a common word
            if gain > _NO_CHANGE:
                raised.append(f"{name} (by {gain:.1f} points)")
            elif gain < -_NO_CHANGE:
                lowered.append(f"{name} (by {-gain:.1f} points)")
            else:
                unchanged.append(name)
        effects = {
            "raises final recall": raised,
            "lowers final recall": lowered,
            "changes nothing": unchanged,
        }
        found = ". It ".join(
            f"{effect} under {listed(names)}" for effect, names in effects.items() if names
        )
        return f"Compared with {duration(shortest)}, a gap of {duration(result['gap'])} {found}."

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


class RealRanking(TypedDict):
    shown: str  # the name of the model to draw
    groups: pd.DataFrame  # by delay group: "delay", "observed", and each model's mean prediction
    log_loss: dict[str, float]  # by model, with "Constant" among them


class RivalsOnRealLearners(View):
    """One model's predictions of real learners, and every model's score. Draws a `RealRanking`.

    Examples
    --------
    >>> import pandas as pd
    >>> from rbitlab import plots
    >>> groups = pd.DataFrame({"delay": [600, 86_400], "observed": [0.6, 0.5], "EF": [0.9, 0.6]})
    >>> result = {"shown": "EF", "groups": groups, "log_loss": {"EF": 0.8, "Constant": 0.7}}
    >>> plots.RivalsOnRealLearners().sentence(result)
    "After 10 min, EF predicts 90% and the learners recalled 60%. ... worse than the constant..."
    """

    def __init__(self) -> None:
        self.recall = Plot("Predicted and real recall", "Delay", recall_axis("Recall"))
        self.scores = Plot("How wrong is each model?", "Log-loss (lower is better)", "")

    def draw(self, result: RealRanking) -> None:
        groups, shown = result["groups"], result["shown"]
        places = range(len(groups))
        self.recall.x.categories(map(_rough_duration, groups["delay"]))
        self.recall.series(places, groups[shown], f"{shown} predicts", BLUE)
        self.recall.dots(places, groups["observed"], "Real learners", INK, 11, marker="square")

        scores = pd.Series(result["log_loss"]).sort_values(ascending=False)
        self.scores.y.categories(scores.index)
        self.scores.rule(x=scores["Constant"])
        for row, (name, score) in enumerate(scores.items()):
            color = BLUE if name == shown else GREY
            self.scores.dots(score, row, color=color, size=11, tips=[f"{name}: {score:.3f}"])

    def sentence(self, result: RealRanking) -> str:
        groups, shown, scores = result["groups"], result["shown"], result["log_loss"]
        worst = groups.loc[(groups[shown] - groups["observed"]).abs().idxmax()]
        standing = "better" if scores[shown] < scores["Constant"] else "worse"
        return (
            f"After {_rough_duration(worst['delay'])}, {shown} predicts {worst[shown]:.0%} and the "
            f"learners recalled {worst['observed']:.0%}. That is its largest miss. Its log-loss is "
            f"{scores[shown]:.3f}, which is {standing} than the constant's "
            f"{scores['Constant']:.3f}."
        )

    def table(self, result: RealRanking) -> dict[str, list[Any]]:
        scores = pd.Series(result["log_loss"]).sort_values()
        return {"model": list(scores.index), "log-loss": list(scores)}


def _rough_duration(seconds: float) -> str:
    """To the nearest minute, or to the nearest day from half a day up."""
    unit = 86_400 if seconds > 43_200 else 60
    return duration(unit * round(seconds / unit))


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
        self.evidence = Plot("Evidence against the rival", gap, "Lead of the true model")

    def draw(self, result: Imitation) -> None:
        truth, rival = result["recall"]
        places = np.arange(truth.shape[1])
        for label, true, imitated in zip(["First list", "Second list"], truth, rival, strict=True):
            self.tests.dots(places, true, label)
            self.tests.line(places, imitated, label, width=1.5)
        self.tests.x.categories(_test_names(len(places)))
        self.evidence.x.low, self.evidence.x.high = result["gaps"][[0, -1]]
        self.evidence.rule(y=_LEAD_THAT_COUNTS, label="A lead that begins to count")
        self.evidence.line(result["gaps"], result["evidence"], color=INK)
        self.evidence.dots(result["gap"], result["lead"], "Your gap", INK, size=11)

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
