"""Validation by simulation: do the estimates find the truth, and do 95% intervals hold it 95% of the time?"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd

from rbitlab.aliases import Array, Params, Progress, Rng
from rbitlab.errors import require
from rbitlab.inference.likelihood import Likelihood, alike
from rbitlab.inference.pooled import fit_pooled
from rbitlab.inference.results import critical_value, share_interval
from rbitlab.memory.formula import reuse_memory
from rbitlab.memory.history import History
from rbitlab.memory.model import Model
from rbitlab.memory.param import Scale
from rbitlab.memory.symbols import Past
from rbitlab.planning.bfgs import bfgs_errors
from rbitlab.study.schedule import AnySchedule, IidSchedule, require_count
from rbitlab.study.simulation import is_sequential, play
from rbitlab.study.trials import MAX_ROWS
from rbitlab.text import Printable

# "fit" gives the intervals of `fit(pooled=True)`. The others are the three of Gori et al., Section 4.4.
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
    """Many simulated studies. `x_truth`, `x` and `x_error` are [run, parameter], on the fitting scale.

    Every run counts in every figure, also one that is `penalized` (it had no finite maximum) or `failed`.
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
        return len(self.x)

    def _rescaled(self, x: Array, scale: Scale) -> Array:
        """[values or slopes, ..., parameter]"""
        return np.stack([p.rescale(x[..., i], scale) for i, p in enumerate(self.model.params)], -1)

    def truths(self, scale: Scale = "display") -> pd.DataFrame:
        return pd.DataFrame(self._rescaled(self.x_truth, scale)[0], columns=self.model.names)

    def estimates(self, scale: Scale = "display") -> pd.DataFrame:
        return pd.DataFrame(self._rescaled(self.x, scale)[0], columns=self.model.names)

    def limits(self, hessian: Hessian = "fit") -> Array:
        """[low or high, run, parameter]. On the natural scale for "raw" and "bfgs", whose limits can be
        impossible values such as a negative alpha, and otherwise on the display scale."""
        require(
            hessian in _SYMMETRIC_ON,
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
        """Whether each run's interval holds the truth. A failed run has no interval, so it does not."""
        low, high = self.limits(hessian)
        truth = self._rescaled(
            self.x_truth, "natural" if hessian in ("raw", "bfgs") else "display"
        )[0]
        holds = (low <= truth) & (truth <= high) & ~self.failed[:, None]
        return pd.DataFrame(holds, columns=self.model.names)

    @property
    def correlation(self) -> pd.Series:
        """Between truth and estimate, on the display scale, for the parameters whose truth varies."""
        truths = self.truths()
        return truths.loc[:, truths.nunique() > 1].corrwith(self.estimates()).dropna()

    def summary(self, hessian: Hessian = "fit") -> pd.DataFrame:
        """Bias and SD on the display scale, and coverage, each with its 95% Monte Carlo interval."""
        errors = self._rescaled(self.x, "display")[0] - self._rescaled(self.x_truth, "display")[0]
        hits, reach = (
            self.covered(hessian).to_numpy().sum(0),
            critical_value(0.95) / np.sqrt(self.runs),
        )
        with np.errstate(all="ignore"):
            bias, sd = errors.mean(0), errors.std(0, ddof=1)
            # Estimates from small studies have heavy tails, so the SD's own error is not the normal theory's.
            sd_reach = np.exp(reach * ((errors - bias) ** 2).std(0, ddof=1) / (2 * sd**2))
        sd_reach[np.isnan(sd_reach)] = 1
        table = {"bias": bias, "sd": sd, "coverage": hits / self.runs}
        table["bias_low"], table["bias_high"] = bias - reach * sd, bias + reach * sd
        table["sd_low"], table["sd_high"] = sd / sd_reach, sd * sd_reach
        table["coverage_low"], table["coverage_high"] = share_interval(hits, self.runs)
        counts = {"no_maximum": self.penalized.sum(), "failed": self.failed.sum()}
        return pd.DataFrame(table | counts, pd.Index(self.model.names, name="parameter"))

    def headline(self) -> str:
        scales = ", ".join(param.label for param in self.model.params)
        return (
            f"{self.runs:,} simulated studies of {self.tests:,} tests under {self.model.name}: "
            f"bias and SD of {scales}, and coverage of the {100 * self.level:g}% intervals."
        )

    def notes(self) -> list[str]:
        unknown = np.isinf(self.x_error).sum(0)
        findings = [
            (self.penalized.sum(), "had no finite maximum, and use Firth's penalty"),
            (self.failed.sum(), "did not converge, and count as misses"),
            *(
                (
                    count,
                    f"could not identify {name}: it has no limits, and the others assume its default",
                )
                for name, count in zip(self.model.names, unknown, strict=True)
            ),
        ]
        return [f"{count:,} of {self.runs:,} runs {what}." for count, what in findings if count]


def simulated_batches(
    model: Model, truths: Array, schedule: AnySchedule, participants: int, rng: np.random.Generator
) -> Iterator[tuple[Array, Likelihood]]:
    """A study for each row of `truths` (on the fitting scale), as batches of rows and their likelihood."""
    shared, trials = None, np.ones(1, int)
    if isinstance(schedule, IidSchedule):
        schedule, participants = replace(schedule, tests=schedule.tests * participants), 1
        size, depth = schedule.tests, schedule.max_k
    else:
        size, depth = len(schedule.time) * participants, np.bincount(schedule.item).max()
        if not is_sequential(model, schedule):
            # All runs have the same history, and only the number of recalls among alike trials matters.
            history = schedule.traces().history()
            group, first = alike(model, history)
            size, shared, trials = (
                len(first),
                history.take(first),
                np.bincount(group) * participants,
            )
    if model.recall.has(Past):  # each trial brings its earlier exposures along
        size *= 1 + int(depth) // 8
    for batch in np.array_split(truths, min(len(truths), -(-len(truths) * size // _BATCH_TRIALS))):
        if shared is not None:
            hits = rng.binomial(trials, model.probability(list(batch.T[..., None]), shared))
            yield batch, Likelihood.of(model, shared, hits.astype(float), trials)
            continue
        theta = list(np.repeat(batch, participants, axis=0).T[..., None])
        history, hits = play(model, theta, schedule, len(batch) * participants, rng)
        if participants > 1:
            history = History(history.traces, history.rows.reshape(len(batch), -1))
        yield batch, Likelihood.of(model, history, hits.reshape(len(batch), -1))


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
    progress: Progress = None,
) -> Coverage:
    """Simulate `runs` studies of identical `participants`, and fit each as `fit(pooled=True)` would.

    A parameter is a number, or one number for each run. `bfgs` also fits each run with SciPy's BFGS,
    for the sake of its numerical Hessian; that is many times slower.
    """
    require(isinstance(model, Model), "Give a model first: rb.coverage(rb.EF, truth, schedule).")
    require(isinstance(schedule, AnySchedule), "The schedule must be made with rb.Schedule.")
    require_count("runs", runs, 2, MAX_RUNS)
    require_count("participants", participants, most=max(MAX_ROWS // schedule.tests, 1))
    critical_value(level)
    theta = model.to_fitting(params)
    require(
        {np.shape(x) for x in theta} <= {(), (runs,)},
        "Give each parameter one value, or one for each run.",
    )
    truths = np.column_stack([np.broadcast_to(x, runs) for x in theta])
    reuse_memory()
    parts, done = [], 0
    for batch, likelihood in simulated_batches(
        model, truths, schedule, participants, np.random.default_rng(rng)
    ):
        # A linear model has one peak, so starting at the truth saves steps and cannot flatter the result.
        found = fit_pooled(likelihood, batch if model.formula.linear else None, tolerance=1e-8)
        error = np.where(found.free, np.sqrt(np.diagonal(found.covariance, 0, 1, 2)), np.inf)
        numerical = []
        for errors in bfgs_errors(likelihood) if bfgs else ():
            numerical.append(errors)
            if progress:
                progress((done + len(numerical)) / runs)
        parts.append((found.x, error, np.array(numerical), found.penalized, ~found.converged))
        done += len(batch)
        if progress:
            progress(done / runs)
    columns = map(np.concatenate, zip(*parts, strict=True))
    return Coverage(model, schedule.tests * participants, level, truths, *columns)


def recovery(
    model: Model, grid: Mapping[str, Sequence[float]], schedule: AnySchedule, **options: Any
) -> Coverage:
    """One study for every combination of the values in `grid` (Gori et al., Fig. 3). See `correlation`."""
    crossed = [values.ravel() for values in np.meshgrid(*grid.values(), indexing="ij")]
    return coverage(
        model, dict(zip(grid, crossed, strict=True)), schedule, len(crossed[0]), **options
    )
