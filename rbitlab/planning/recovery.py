"""Validation by simulation: do estimates find the truth, and do intervals hold it as claimed?"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import ceil, prod
from typing import Literal, get_args

import numpy as np
import pandas as pd

from rbitlab.aliases import Array, Params, Progress, Rng
from rbitlab.errors import require
from rbitlab.inference.likelihood import Likelihood, alike
from rbitlab.inference.pooled import fit_pooled
from rbitlab.inference.results import critical_value, share_interval
from rbitlab.memory.checks import (
    generator,
    require_count,
    require_flags,
    require_level,
    require_progress,
)
from rbitlab.memory.formula import reuse_memory
from rbitlab.memory.history import History
from rbitlab.memory.model import Model, checked_model
from rbitlab.memory.param import Scale
from rbitlab.memory.symbols import Past
from rbitlab.planning.bfgs import bfgs_errors
from rbitlab.study.iid import IidSchedule
from rbitlab.study.schedule import AnySchedule, require_schedule
from rbitlab.study.simulation import is_sequential, play
from rbitlab.study.trials import MAX_ROWS
from rbitlab.text import Printable

# "fit" gives the intervals of `fit(pooled=True)`. The others are those of Gori et al., Section 4.4.
Hessian = Literal["fit", "log", "raw", "bfgs"]
_SYMMETRIC_ON: dict[str, Scale] = {
    "fit": "fitting",
    "log": "display",
    "raw": "natural",
    "bfgs": "natural",
}
MAX_RUNS = 100_000
_BATCH_TRIALS = 80_000  # a batch's arrays stay in the processor's cache


@dataclass(frozen=True, eq=False, repr=False)
class Coverage(Printable):
    """What `coverage` and `recovery` return: many simulated studies, each with its fit.

    `x_truth`, `x` and `x_error` are [run, parameter], on the fitting scale. Every run counts in
    every figure, also one that is `penalized` (it had no finite maximum) or `failed`.
    """

    model: Model
    tests: int
    level: float
    x_truth: Array
    x: Array
    x_error: Array
    bfgs_error: Array
    penalized: Array
    failed: Array

    @property
    def runs(self) -> int:
        """The number of simulated studies."""
        return len(self.x)

    def _rescaled(self, x: Array, scale: Scale) -> Array:
        """[values or slopes, ..., parameter]"""
        return np.stack([p.rescale(x[..., i], scale) for i, p in enumerate(self.model.params)], -1)

    def truths(self, scale: Scale = "display") -> pd.DataFrame:
        """Each run's true parameters, on this `scale`."""
        return pd.DataFrame(self._rescaled(self.x_truth, scale)[0], columns=self.model.names)

    def estimates(self, scale: Scale = "display") -> pd.DataFrame:
        """Each run's estimates, on this `scale`."""
        return pd.DataFrame(self._rescaled(self.x, scale)[0], columns=self.model.names)

    def limits(self, hessian: Hessian = "fit") -> Array:
        """Each run's interval, as [low or high, run, parameter]. `hessian` is as for `summary`.

        They are on the display scale. For "raw" and "bfgs" they are on the natural scale, where
        they can be impossible values such as a negative alpha.
        """
        require(
            hessian in get_args(Hessian),
            f"hessian must be one of {get_args(Hessian)}, not {hessian!r}.",
        )
        require(
            hessian != "bfgs" or self.bfgs_error.size, "For BFGS intervals, call with bfgs=True."
        )
        estimate, slope = self._rescaled(self.x, _SYMMETRIC_ON[hessian])
        error = self.bfgs_error if hessian == "bfgs" else self.x_error * np.abs(slope)
        limits = estimate + np.multiply.outer([-1, 1], critical_value(self.level) * error)
        return np.sort(self._rescaled(limits, "display")[0], 0) if hessian == "fit" else limits

    def covered(self, hessian: Hessian = "fit") -> pd.DataFrame:
        """Whether each run's interval holds the truth. A failed run has none, so it does not."""
        low, high = self.limits(hessian)
        scale: Scale = "natural" if hessian in ("raw", "bfgs") else "display"
        truth, _ = self._rescaled(self.x_truth, scale)
        holds = (low <= truth) & (truth <= high) & ~self.failed[:, None]
        return pd.DataFrame(holds, columns=self.model.names)

    @property
    def correlation(self) -> pd.Series:
        """Between truth and estimate on the display scale, for each truth that varies."""
        truths = self.truths()
        return truths.loc[:, truths.nunique() > 1].corrwith(self.estimates()).dropna()

    def summary(self, hessian: Hessian = "fit") -> pd.DataFrame:
        """How well each parameter was estimated.

        Parameters
        ----------
        hessian : {"fit", "log", "raw", "bfgs"}
            Whose intervals: those of `fit(pooled=True)`, or those of Gori et al., which are
            symmetric on the display scale, on the natural scale, or from BFGS's Hessian.

        Returns
        -------
        DataFrame
            Bias and SD on the display scale, and coverage, each with its 95% Monte Carlo interval.

        Examples
        --------
        >>> import rbitlab as rb
        >>> studies = rb.coverage(rb.EF, rb.EF.defaults, rb.Schedule.iid(200), runs=50, rng=1)
        >>> studies.summary("log").columns[:3].tolist()
        ['bias', 'sd', 'coverage']
        """
        errors = self._rescaled(self.x, "display")[0] - self._rescaled(self.x_truth, "display")[0]
        hits = self.covered(hessian).to_numpy().sum(0)
        reach = critical_value(0.95) / np.sqrt(self.runs)
        with np.errstate(all="ignore"):
            bias = errors.mean(0)
            sd = errors.std(0, ddof=1)
            # Estimates from small studies have heavy tails, so measure the SD's own error.
            sd_factor = np.exp(reach * ((errors - bias) ** 2).std(0, ddof=1) / (2 * sd**2))
        sd_factor[np.isnan(sd_factor)] = 1
        coverage_low, coverage_high = share_interval(hits, self.runs)
        columns = {
            "bias": bias,
            "sd": sd,
            "coverage": hits / self.runs,
            "bias_low": bias - reach * sd,
            "bias_high": bias + reach * sd,
            "sd_low": sd / sd_factor,
            "sd_high": sd * sd_factor,
            "coverage_low": coverage_low,
            "coverage_high": coverage_high,
            "no_maximum": self.penalized.sum(),
            "failed": self.failed.sum(),
        }
        return pd.DataFrame(columns, pd.Index(self.model.names, name="parameter"))

    def headline(self) -> str:
        scales = ", ".join(param.label for param in self.model.params)
        return (
            f"{self.runs:,} simulated studies of {self.tests:,} tests under {self.model.name}: "
            f"bias and SD of {scales}, and coverage of the {100 * self.level:g}% intervals."
        )

    def notes(self) -> list[str]:
        findings = [
            (self.penalized.sum(), "had no finite maximum, and use Firth's penalty"),
            (self.failed.sum(), "did not converge, and count as misses"),
        ]
        for name, count in zip(self.model.names, np.isinf(self.x_error).sum(0), strict=True):
            effect = "it has no limits, and the others assume its default"
            findings.append((count, f"could not identify {name}: {effect}"))
        return [f"{count:,} of {self.runs:,} runs {what}." for count, what in findings if count]


def _batches(model: Model, truths: Array, trials: int, exposures: int) -> list[Array]:
    """`truths` in batches, for runs of that many trials after at most that many exposures."""
    if model.recall.has(Past):  # each trial brings its earlier exposures along
        trials *= 1 + int(exposures) // 8
    return np.array_split(truths, min(len(truths), ceil(len(truths) * trials / _BATCH_TRIALS)))


def simulated_batches(
    model: Model, truths: Array, schedule: AnySchedule, participants: int, rng: np.random.Generator
) -> Iterator[tuple[Array, Likelihood]]:
    """A study for each row of `truths`, on the fitting scale: batches of rows, and likelihoods."""
    if isinstance(schedule, IidSchedule):
        schedule = replace(schedule, tests=schedule.tests * participants)
        for batch in _batches(model, truths, schedule.tests, schedule.max_k):
            yield batch, _trial_by_trial(model, batch, schedule, 1, rng)
        return
    exposures = np.bincount(schedule.item).max()
    if is_sequential(model, schedule):
        for batch in _batches(model, truths, len(schedule.time) * participants, exposures):
            yield batch, _trial_by_trial(model, batch, schedule, participants, rng)
        return
    # All runs have the same history, and only the number of recalls among alike trials matters.
    history = schedule.traces().history()
    group, first = alike(model, history)
    shared = history.take(first)
    trials = np.bincount(group) * participants
    for batch in _batches(model, truths, len(first), exposures):
        hits = rng.binomial(trials, model.probability(list(batch.T[..., None]), shared))
        yield batch, Likelihood.of(model, shared, hits.astype(float), trials)


def _trial_by_trial(
    model: Model, truths: Array, schedule: AnySchedule, participants: int, rng: np.random.Generator
) -> Likelihood:
    runs = len(truths)
    theta = list(np.repeat(truths, participants, axis=0).T[..., None])
    history, hits = play(model, theta, schedule, runs * participants, rng)
    if participants > 1:
        history = History(history.traces, history.rows.reshape(runs, -1))
    return Likelihood.of(model, history, hits.reshape(runs, -1))


def coverage(
    model: Model,
    params: Params,
    schedule: AnySchedule,
    runs: int = 1000,
    rng: Rng = None,
    *,
    participants: int = 1,
    level: float = 0.95,
    bfgs: bool = False,
    chance: float = 0.0,
    progress: Progress = None,
) -> Coverage:
    """Simulate many studies, and fit each as `fit(pooled=True)` would.

    Parameters
    ----------
    model : Model
    params : dict
        Each true parameter by name, on its natural scale: one number, or one for each run.
    schedule : Schedule
    runs : int
        The number of studies.
    rng : int or numpy.random.Generator, optional
        A seed or a generator.
    participants : int
        The identical participants in each study.
    level : float
        The share of intervals that should hold the truth.
    bfgs : bool
        Whether also to fit with SciPy's BFGS, for its numerical Hessian. It is many times slower.
    chance : float
        The probability of a right guess, in both the simulation and the fit.
    progress : callable, optional
        Called with the share of the work that is done. It cancels the work by raising.

    Returns
    -------
    Coverage
        With `summary()`, `estimates()`, `limits()` and `covered()`.

    Examples
    --------
    >>> import rbitlab as rb
    >>> rb.coverage(rb.EF, rb.EF.defaults, rb.Schedule.iid(200), runs=50, rng=1).covered().shape
    (50, 2)
    """
    model = checked_model(model, chance)
    require_schedule(schedule)
    require_count("runs", runs, 2, MAX_RUNS)
    require_count("participants", participants, most=max(MAX_ROWS // schedule.tests, 1))
    require_level(level)
    require_flags(bfgs=bfgs)
    require_progress(progress)
    theta = model.to_fitting(params)
    require(
        {np.shape(x) for x in theta} <= {(), (runs,)},
        "Give each parameter one value, or one for each run.",
    )
    truths = np.column_stack([np.broadcast_to(x, runs) for x in theta])
    # With one peak, starting at the truth saves steps and cannot flatter the result.
    one_peak = model.formula.linear and not model.chance
    report = progress or (lambda share: None)
    reuse_memory()
    fits = []
    bfgs_error = []
    done = 0
    for batch, likelihood in simulated_batches(
        model, truths, schedule, participants, generator(rng)
    ):
        fits.append(fit_pooled(likelihood, batch if one_peak else None, tolerance=1e-8))
        if bfgs:
            for errors in bfgs_errors(likelihood):
                bfgs_error.append(errors)
                report(len(bfgs_error) / runs)
        done += len(batch)
        report(done / runs)
    return Coverage(
        model,
        tests=schedule.tests * participants,
        level=level,
        x_truth=truths,
        x=np.concatenate([fit.x for fit in fits]),
        x_error=np.concatenate([fit.standard_errors for fit in fits]),
        bfgs_error=np.array(bfgs_error),
        penalized=np.concatenate([fit.penalized for fit in fits]),
        failed=~np.concatenate([fit.converged for fit in fits]),
    )


def recovery(
    model: Model,
    grid: Mapping[str, Sequence[float]],
    schedule: AnySchedule,
    *,
    rng: Rng = None,
    participants: int = 1,
    level: float = 0.95,
    bfgs: bool = False,
    chance: float = 0.0,
    progress: Progress = None,
) -> Coverage:
    """Simulate and fit one study at every point of a grid of true values (Gori et al., Fig. 3).

    Parameters
    ----------
    model : Model
    grid : dict
        The values of each parameter by name, on its natural scale. All combinations are tried.
    schedule : Schedule
    rng, participants, level, bfgs, chance, progress
        As for `coverage`.

    Returns
    -------
    Coverage
        Its `correlation` is that between truth and estimate.

    Examples
    --------
    >>> import rbitlab as rb
    >>> grid = {"alpha": [0.001, 0.003, 0.01], "beta": [0.2, 0.4, 0.6]}
    >>> bool(rb.recovery(rb.EF, grid, rb.Schedule.iid(1000), rng=1).correlation.min() > 0.9)
    True
    """
    axes = checked_model(model).to_fitting(grid)
    runs = prod(np.size(values) for values in axes)
    require(
        2 <= runs <= MAX_RUNS,
        f"The grid has {runs:,} combinations, and needs 2 to {MAX_RUNS:,}. Give a list of values "
        "for each parameter that is to vary.",
    )
    crossed = np.meshgrid(*dict(grid).values(), indexing="ij")
    truths = {name: values.ravel() for name, values in zip(dict(grid), crossed, strict=True)}
    return coverage(
        model,
        truths,
        schedule,
        runs,
        rng,
        participants=participants,
        level=level,
        bfgs=bfgs,
        chance=chance,
        progress=progress,
    )
