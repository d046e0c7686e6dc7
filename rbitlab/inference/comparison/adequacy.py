"""Is a model good enough? Calibration, a constant as baseline, and rivals on held-out data."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from rbitlab.aliases import Array, Progress
from rbitlab.errors import InputError, require
from rbitlab.inference.comparison.candidate import Candidate
from rbitlab.inference.covariates import Shift, steps
from rbitlab.inference.crossed import PEOPLE, Crossed
from rbitlab.inference.floor import with_estimated_floor
from rbitlab.inference.results import Problem, share_interval
from rbitlab.inference.setting import Setting
from rbitlab.memory.catalog import CATALOG
from rbitlab.memory.links import logistic
from rbitlab.memory.model import Model
from rbitlab.memory.param import Param
from rbitlab.memory.symbols import Past
from rbitlab.study.chance import Chance
from rbitlab.study.trials import Table
from rbitlab.text import Printable

CONSTANT = Model(
    "Constant", logistic(Param("level", 0.0, slider=(-3, 3))), "no learning and no forgetting"
)
_LEAST_ERROR = 2.0  # in log-likelihood: near twins differ by a trifle, however consistently
_RULED_OUT, _FAR_BEHIND = 2, 5  # standard errors


def calibration(predicted: Array, correct: Array, key: Array) -> pd.DataFrame:
    """Observed against predicted recall, in up to ten bins by `key` (Gori, Fig. 15)."""
    bins = min(10, len(correct) // 20 + 1)
    edges = np.quantile(key, np.linspace(0, 1, bins + 1)[1:-1])
    _, which = np.unique(np.searchsorted(edges, key), return_inverse=True)
    count = np.bincount(which)
    hits = np.bincount(which, correct)
    low, high = share_interval(hits, count)
    columns = {"predicted": np.bincount(which, predicted) / count, "observed": hits / count}
    return pd.DataFrame(columns | {"low": low, "high": high, "trials": count})


def deficit(candidate: Candidate, leader: Candidate) -> tuple[float, float]:
    """How far its held-out log-likelihood is behind the leader's, and the standard error."""
    behind = leader.held_out - candidate.held_out
    # A model that is hopeless for one participant must not be spared by the error that this makes.
    most_error = _LEAST_ERROR + np.sqrt(len(candidate.table.tests))
    error = np.clip(behind.std() * np.sqrt(len(behind)), _LEAST_ERROR, most_error)
    return float(behind.sum()), float(error)


def _trails(candidate: Candidate, leader: Candidate, errors: float = _RULED_OUT) -> bool:
    gap, error = deficit(candidate, leader)
    return gap > errors * error


def _converged(candidates: Sequence[Candidate]) -> Sequence[Candidate]:
    """A fit that did not converge may have a false score, so it counts only if all are such."""
    return [each for each in candidates if each.mixed.converged] or candidates


def _leader(candidates: Sequence[Candidate]) -> Candidate:
    return max(_converged(candidates), key=lambda each: each.held_out.sum())


def not_ruled_out(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Those within two standard errors of the leader. The first is the simplest within one."""
    leader = _leader(candidates)
    close = [each for each in _converged(candidates) if not _trails(each, leader)]
    best = next(each for each in close if not _trails(each, leader, 1))
    return [best, *(each for each in close if each is not best)]


def by_timing(candidates: list[Candidate]) -> list[Candidate]:
    """Those that predict from when trials happened, and not from earlier answers, if any do."""
    return [each for each in candidates if not each.model.uses_outcomes] or candidates


@dataclass(frozen=True, eq=False, repr=False)
class Adequacy(Printable):
    """Rival models, ranked by how well they predict participants left out of the fit.

    `candidates` run from the simplest up. `given` is the model under review, if one was named.
    """

    candidates: list[Candidate]
    given: Model | None
    skipped: tuple[Problem, ...]

    @cached_property
    def baseline(self) -> Candidate:
        """A constant recall rate for each participant and item."""
        return Candidate(Crossed.fit(CONSTANT, self.candidates[0].fit.setting))

    @cached_property
    def plausible(self) -> list[Candidate]:
        """The models that the data do not rule out, with `best` first."""
        return not_ruled_out(self.candidates)

    @property
    def best(self) -> Candidate:
        """The simplest model within one standard error of the leader."""
        return self.plausible[0]

    @property
    def subject(self) -> Candidate:
        """The candidate under review: the given model's, or else the best."""
        return next((each for each in self.candidates if each.model is self.given), self.best)

    @cached_property
    def calibration(self) -> pd.DataFrame:
        """By condition: what the model under review predicts for each trial from all the others,
        against what happened.
        """
        table, predicted = self.subject.table, self.subject.predicted
        condition, labels = table.codes("condition")
        # Bins go by the population's prediction, which no single answer can move a trial across.
        likelihood = self.subject.mixed.likelihood
        typical = likelihood.recall(likelihood.theta(self.subject.mixed.x))
        parts = {}
        for code, label in enumerate(labels):
            own = condition == code
            parts[label] = calibration(predicted[own], table.correct[own], typical[own])
        return pd.concat(parts, names=["condition", "bin"])

    @cached_property
    def problems(self) -> tuple[Problem, ...]:
        problems = list(self.skipped)
        name, bins = self.subject.model.name, self.calibration
        if _trails(self.subject, self.baseline):
            message = (
                f"{name} predicts worse than a constant recall rate, so its parameters mean "
                "little here."
            )
            problems.append(Problem(message, "worse than a constant"))
        if self._standing(self.subject) == "ruled out":
            message = (
                f"The data rule {name} out: {self.best.model.name} predicts them clearly better."
            )
            problems.append(Problem(message, "ruled out"))
        miss = np.average((bins.observed - bins.predicted).abs(), weights=bins.trials)
        if miss > max(0.05, np.average(bins.high - bins.low, weights=bins.trials) / 3):
            message = (
                f"{name} is poorly calibrated: its predictions miss by {100 * miss:.0f} points "
                "on average."
            )
            problems.append(Problem(message, "poorly calibrated"))
        return tuple(problems)

    def _standing(self, candidate: Candidate) -> str:
        if candidate is self.baseline:
            return "baseline"
        if candidate is self.best:
            return "best"
        if _trails(candidate, _leader(self.candidates)):
            return "ruled out"
        return "not ruled out" if candidate in self.plausible else "did not converge"

    def summary(self) -> pd.DataFrame:
        """Held-out log-loss per trial, and the total log-likelihood behind the leader."""
        leader = _leader(self.candidates)
        rows = {
            each.model.name: (each.log_loss, *deficit(each, leader), self._standing(each))
            for each in [*self.candidates, self.baseline]
        }
        columns = ["log_loss", "behind", "se", "standing"]
        frame = pd.DataFrame.from_dict(rows, "index", columns=columns)
        return frame.sort_values("log_loss").rename_axis("model")

    @property
    def held_out_unit(self) -> str:
        return "participant" if self.best.held_out_factor == PEOPLE else "item"

    def headline(self) -> str:
        if _trails(self.baseline, self.best):
            constant = "It beats a constant."
        elif _trails(self.best, self.baseline):
            constant = "A constant does better."
        else:
            constant = "A constant does as well."
        return (
            f"{self.best.model.name} is the simplest model that predicts held-out "
            f"{self.held_out_unit}s as well as any. {constant}"
        )

    def notes(self) -> list[str]:
        return list(self.problems)


def _is_twin(one: Model, other: Model) -> bool:
    return one.name == other.name and one.recall == other.recall


def checked_models(model: Model | None, rivals: Sequence[Model]) -> list[Model]:
    """The rivals, in which the model takes the place of itself with another chance."""
    require(isinstance(rivals, list | tuple), "Give the rivals as a list, such as [rb.EF, rb.PPE].")
    models = [*rivals] if model is None else [*rivals, model]
    require(models, "Give a model, or some rivals to choose from.")
    require(
        all(isinstance(each, Model) for each in models),
        "Give a model itself, such as rb.EF, not its name.",
    )
    require(
        not any(each.has_times for each in models),
        "This works on accuracy alone. Give it the model itself, without .with_rt().",
    )
    if model:
        models = [model if _is_twin(each, model) else each for each in models]
    models = list(dict.fromkeys(models))
    names = [CONSTANT.name, *(each.name for each in models)]
    repeated = sorted({name for name in names if names.count(name) > 1})
    require(
        not repeated,
        f"Two different models are both called {', '.join(repeated)}. Give yours its own name.",
    )
    return models


def rank(
    setting: Setting,
    model: Model | None,
    rivals: Sequence[Model] = CATALOG,
    progress: Progress = None,
    fitted: Crossed | None = None,
) -> Adequacy:
    """Fit the `rivals` and any given `model`, which may come `fitted` already."""
    table = setting.table
    models = list(dict.fromkeys([*rivals] if model is None else [*rivals, model]))
    pairs = table.traces.depth[table.tests].sum()
    too_long = pairs > max(100 * len(table.tests), 300_000)
    candidates: list[Candidate] = []
    skipped: list[Problem] = []
    for done, rival in enumerate(models):
        if progress:
            progress(done / len(models))
        try:
            require(
                rival is model or not (too_long and rival.recall.has(Past)),
                "Summing over histories this long would take minutes. "
                "Give it as the model to fit it anyway.",
            )
            is_fitted = fitted and fitted.model is rival
            candidates.append(
                Candidate(fitted if fitted and is_fitted else Crossed.fit(rival, setting))
            )
        except InputError as error:
            if rival is model or len(skipped) + 1 == len(models):
                raise
            skipped.append(Problem(f"{rival.name} was left out. {error}", "rival left out"))
    return Adequacy(candidates, model, tuple(skipped))


def adequacy_of(model: Model, setting: Setting, fitted: Crossed | None = None) -> Adequacy:
    """One model beside the catalog, in which it takes the place of any namesake."""
    rivals = [model if each.name == model.name else each for each in CATALOG]
    return rank(setting, model, rivals, fitted=fitted)


def _floor_that_holds(adequacy: Adequacy, floored: Crossed | None = None) -> Crossed | None:
    """The fit that shows a floor under recall, if the data have one.

    A floor also flatters a curve that falls too fast, and then a rival or a constant does as well.
    It flatters a model that counts failures too, on real data, so such a model is no witness.
    `floored` is the model under review with its floor, if that has been estimated already.
    """
    witness = adequacy.subject
    if witness.model.uses_outcomes:
        witness = not_ruled_out(by_timing(adequacy.candidates))[0]
        floored = None
    floored = floored or with_estimated_floor(witness.fit)
    if not floored:
        return None
    rivals = adequacy.candidates
    if missing := [each for each in CATALOG if each not in {rival.model for rival in rivals}]:
        rivals = (
            rivals + rank(witness.fit.setting, witness.model, missing, None, witness.fit).candidates
        )
    candidate = Candidate(floored)
    holds = _trails(adequacy.baseline, candidate) and not _trails(candidate, _leader(rivals), 1)
    return floored if holds else None


def allowing_for_guessing(fit: Crossed) -> Crossed:
    """The fit with a floor under its recall, if nobody gave the chance and the data show one."""

    def is_far_behind_a_quick_rival(floored: Crossed) -> bool:
        """On large real logs this settles it, at a fraction of the cost of all the rivals."""
        if fit.setting.lacking_feedback_behind(float(floored.setting.chance or 0)):
            return False  # then it is the feedback that misfits
        quick = [each for each in reversed(CATALOG) if each.formula.linear]
        rivals = (Candidate(Crossed.fit(each, fit.setting)) for each in quick)
        return any(_trails(Candidate(floored), rival, _FAR_BEHIND) for rival in rivals)

    if fit.setting.chance is not None:
        return fit
    if not (floored := with_estimated_floor(fit, is_far_behind_a_quick_rival)):
        return fit
    if setting := fit.setting.lacking_feedback_behind(float(floored.setting.chance or 0)):
        # Only the floor speaks against feedback, so the two stand or fall together.
        without_feedback = allowing_for_guessing(fit.in_setting(setting))
        if without_feedback.setting.chance:
            return without_feedback
    adequacy = adequacy_of(fit.model, fit.setting, fit)
    return floored if _floor_that_holds(adequacy, floored) else fit


def rank_allowing_for_guessing(
    setting: Setting, model: Model | None, rivals: Sequence[Model], progress: Progress = None
) -> Adequacy:
    """As `rank`. If the data show a floor, all the models are fitted again with it."""
    adequacy = rank(setting, model, rivals, progress)
    if setting.chance is None and (floored := _floor_that_holds(adequacy)):
        if lacking := setting.lacking_feedback_behind(float(floored.setting.chance or 0)):
            without_feedback = rank_allowing_for_guessing(lacking, model, rivals, progress)
            if without_feedback.subject.fit.setting.chance:
                return without_feedback
        return rank(floored.setting, model, rivals, progress, floored)
    return adequacy


def condition_shifts(table: Table, param: Param | None = None) -> list[Shift]:
    codes, labels = table.codes("condition")
    return steps("condition", codes, list(map(str, labels)), param)


def check_adequacy(
    trials: pd.DataFrame | Table,
    model: Model | None = None,
    rivals: Sequence[Model] = CATALOG,
    progress: Progress = None,
    *,
    chance: Chance | None = None,
) -> Adequacy:
    """Rank models by how well they predict participants left out of the fit.

    Parameters
    ----------
    trials : DataFrame
        A trial table. Each of its conditions gets its own level of recall.
    model : Model, optional
        The model under review. By default that is the best of the rivals.
    rivals : list of Model
    progress : callable, optional
    chance : float, str or dict, optional
        The probability of a right guess, as for `fit`.

    Returns
    -------
    Adequacy

    Examples
    --------
    >>> from rbitlab.study.samples import three_techniques
    >>> check_adequacy(three_techniques()).best.model.name
    'EF'
    """
    rivals = checked_models(model, rivals)
    if chance is None and model and model.chance:
        chance = model.chance
    table = Table.of(trials)
    setting = Setting.of(table, chance, condition_shifts(table))
    return rank_allowing_for_guessing(setting, model, rivals, progress)
