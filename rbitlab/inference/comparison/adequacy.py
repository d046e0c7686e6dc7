"""Is a model good enough? Calibration, a constant as baseline, and rivals on held-out participants."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from rbitlab.aliases import Array, Progress
from rbitlab.errors import InputError, require
from rbitlab.inference.comparison.candidate import Candidate
from rbitlab.inference.results import Problem, share_interval
from rbitlab.memory.catalog import CATALOG
from rbitlab.memory.links import logistic
from rbitlab.memory.model import Model
from rbitlab.memory.param import Param
from rbitlab.memory.symbols import Past
from rbitlab.study.trials import Table
from rbitlab.text import Printable

CONSTANT = Model(
    "Constant", logistic(Param("level", 0.0, slider=(-3, 3))), "no learning and no forgetting"
)
_LEAST_ERROR = 2.0  # in log-likelihood: near twins differ by a trifle, however consistently


def calibration(predicted: Array, correct: Array, key: Array) -> pd.DataFrame:
    """Observed against predicted recall, in up to ten bins by `key`, with Wilson intervals (Gori, Fig. 15)."""
    edges = np.quantile(key, np.linspace(0, 1, min(10, len(correct) // 20 + 1) + 1)[1:-1])
    which = np.unique(np.searchsorted(edges, key), return_inverse=True)[1]
    count = np.bincount(which)
    expected, observed = (np.bincount(which, values) / count for values in (predicted, correct))
    low, high = share_interval(np.bincount(which, correct), count)
    return pd.DataFrame(
        {"predicted": expected, "observed": observed, "low": low, "high": high, "trials": count}
    )


@dataclass(frozen=True, eq=False, repr=False)
class Adequacy(Printable):
    """`candidates` run from the simplest up. `subject` is the one under review: a given one, or else `best`."""

    candidates: list[Candidate]
    baseline: Candidate
    given: Model | None
    skipped: tuple[Problem, ...]

    @cached_property
    def _leader(self) -> Candidate:
        return max(self.candidates, key=lambda candidate: candidate.held_out.sum())

    def deficit(self, candidate: Candidate, leader: Candidate | None = None) -> tuple[float, float]:
        """How far its held-out log-likelihood is behind the leader's, and the standard error of that."""
        behind = (leader or self._leader).held_out - candidate.held_out
        return float(behind.sum()), float(behind.std() * np.sqrt(len(behind)))

    def _trails(self, candidate: Candidate, errors: float, leader: Candidate | None = None) -> bool:
        gap, error = self.deficit(candidate, leader)
        return gap > errors * max(error, _LEAST_ERROR)

    @cached_property
    def best(self) -> Candidate:
        """The simplest model within one standard error of the leader."""
        return next(candidate for candidate in self.candidates if not self._trails(candidate, 1))

    @cached_property
    def plausible(self) -> list[Candidate]:
        """The models that the data do not rule out: within two standard errors of the leader.

        A model that counts outcomes can lead just by learning which items are hard. So it cannot rule out
        those that do not, and they are measured against the best of their own kind.
        """
        blind = [candidate for candidate in self.candidates if not candidate.model.uses_outcomes]
        best_blind = max(blind, key=lambda candidate: candidate.held_out.sum(), default=None)
        return [
            c for c in self.candidates if not self._trails(c, 2, best_blind if c in blind else None)
        ]

    @property
    def subject(self) -> Candidate:
        return next(
            (candidate for candidate in self.candidates if candidate.model is self.given), self.best
        )

    @cached_property
    def calibration(self) -> pd.DataFrame:
        """The subject's predictions, each from the participant's other trials, against what happened, by condition."""
        table, predicted = self.subject.table, self.subject.predicted
        codes, labels = table.codes("condition")
        # Bins go by the population's prediction, which no single answer can move a trial across.
        mixed = self.subject.mixed
        typical = mixed.likelihood.recall(mixed.likelihood.theta(mixed.x))[self.subject.place]
        parts = {
            label: calibration(
                predicted[codes == n], table.correct[codes == n], typical[codes == n]
            )
            for n, label in enumerate(labels)
        }
        return pd.concat(parts, names=["condition", "bin"])

    @cached_property
    def problems(self) -> tuple[Problem, ...]:
        subject, problems = self.subject, list(self.skipped)
        name, bins = subject.model.name, self.calibration
        if self._trails(subject, 2, self.baseline):
            message = f"{name} predicts worse than a constant recall rate, so its parameters mean little here."
            problems.append(Problem(message, "worse than a constant"))
        if subject not in self.plausible:
            message = (
                f"The data rule {name} out: {self.best.model.name} predicts them clearly better."
            )
            problems.append(Problem(message, "ruled out"))
        miss = np.average((bins.observed - bins.predicted).abs(), weights=bins.trials)
        if miss > max(0.05, np.average(bins.high - bins.low, weights=bins.trials) / 3):
            message = f"{name} is poorly calibrated: its predictions miss by {100 * miss:.0f} points on average."
            problems.append(Problem(message, "poorly calibrated"))
        return tuple(problems)

    def summary(self) -> pd.DataFrame:
        """Held-out log-loss per trial (lower is better), and the total log-likelihood behind the leader."""
        rows = {}
        for candidate in [*self.candidates, self.baseline]:
            standing = "not ruled out" if candidate in self.plausible else "ruled out"
            standing = (
                "baseline"
                if candidate is self.baseline
                else "best"
                if candidate is self.best
                else standing
            )
            rows[candidate.model.name] = (candidate.log_loss, *self.deficit(candidate), standing)
        frame = pd.DataFrame.from_dict(
            rows, "index", columns=["log_loss", "behind", "se", "standing"]
        )
        return frame.sort_values("log_loss").rename_axis("model")

    def headline(self) -> str:
        held = "participants" if self.best.mixed.vary else "items"
        constant = f"A constant does {'better' if self._trails(self.best, 2, self.baseline) else 'as well'}."
        if self._trails(self.baseline, 2, self.best):
            constant = "It beats a constant."
        return f"{self.best.model.name} is the simplest model that predicts held-out {held} as well as any. {constant}"

    def notes(self) -> list[str]:
        spared = [c.model.name for c in self.plausible if self._trails(c, 2)]
        note = (
            f"{self._leader.model.name} counts earlier answers, so it may lead only because items differ. "
            f"That does not rule out {', '.join(spared)}."
        )
        return [*[note] * bool(spared), *self.problems]


def check_adequacy(
    trials: pd.DataFrame | Table,
    model: Model | None = None,
    rivals: Sequence[Model] = CATALOG,
    progress: Progress = None,
) -> Adequacy:
    """Rank `model`, if given, and its `rivals` by how well they predict participants left out of the fit."""
    table, candidates = Table.of(trials), []
    skipped: list[Problem] = []
    models = list(dict.fromkeys([*rivals, *([model] if model else [])]))
    pairs = table.traces.depth[table.history.rows].sum()
    for done, rival in enumerate(models):
        if progress:
            progress(done / len(models))
        try:
            require(
                rival is model
                or not rival.recall.has(Past)
                or pairs <= max(100 * len(table.correct), 300_000),
                "Summing over histories this long would take minutes. Give it as the model to fit it anyway.",
            )
            candidates.append(Candidate.of(rival, table))
        except InputError as error:
            if rival is model or len(skipped) + 1 == len(models):
                raise
            skipped.append(Problem(f"{rival.name} was left out. {error}", "rival left out"))
    return Adequacy(candidates, Candidate.of(CONSTANT, table), model, tuple(skipped))
