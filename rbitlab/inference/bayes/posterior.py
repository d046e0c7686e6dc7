"""Posteriors that a participant's items share, or one for each item."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil
from typing import Any

import numpy as np
import pandas as pd

from rbitlab.aliases import Array, Progress, Rng
from rbitlab.errors import InputError, require
from rbitlab.inference.bayes.predictions import MAX_NUMBERS, Columns, agreement, groups, predictions
from rbitlab.inference.bayes.sampler import Sample, sample
from rbitlab.inference.outcomes import outcomes_of
from rbitlab.memory.checks import generator, require_count, require_flags, require_progress
from rbitlab.memory.formula import reuse_memory
from rbitlab.memory.model import Model, checked_model
from rbitlab.memory.priors import Prior, Priors, Uniform, hdi
from rbitlab.memory.symbols import rest
from rbitlab.study.chance import Chance, chance_by_trial
from rbitlab.study.trials import Table
from rbitlab.text import Printable

_CACHE = 100_000  # trials times draws that are scored together
_PILED_UP = 1.5  # SDs from an end to the mean. A normal that is cut at its peak has 1.3.
Unit = tuple[Any, ...]


def _unit_columns(share: bool) -> list[str]:
    return ["participant", "condition"] if share else ["participant", "condition", "item"]


def _units(table: Table, rows: Array, share: bool) -> dict[Unit, Array]:
    """Each unit's places among `rows` of the table's traces."""
    labelled = [table.labelled[column] for column in _unit_columns(share)]
    codes = np.array([codes[table.rows[rows]] for codes, _ in labelled])
    starts = np.flatnonzero(np.diff(codes, prepend=-1).any(0))
    names = [labels[own[starts]] for own, (_, labels) in zip(codes, labelled, strict=True)]
    places = np.split(np.arange(len(rows)), starts[1:])
    return dict(zip(zip(*names, strict=True), places, strict=False))


def _logliks(
    model: Model, table: Table, chance: Chance, parts: Sequence[Array]
) -> Iterator[Callable[[Array], Array]]:
    """For each part of the scored trials, its log-likelihood at [parameter, draw]."""
    outcomes = outcomes_of(model, table, chance_by_trial(table, chance)).astype(np.float32)

    def bound(part: Array, values: Callable[[Array], list[Array]]) -> Callable[[Array], Array]:
        own = outcomes.take((part, np.newaxis))
        return lambda theta: own.loglik(values(theta)).sum(0)

    return map(bound, parts, model.joint.bind_draws(table.history, parts))


def _log_joint(
    loglik: Callable[[Array], Array], trials: int, priors: Priors
) -> Callable[[Array], Array]:
    def in_blocks(theta: Array) -> Array:
        blocks = ceil(theta.shape[1] / max(_CACHE // trials, 256))
        return np.concatenate([loglik(block) for block in np.array_split(theta, blocks, 1)])

    def log_joint(z: Array) -> Array:
        with np.errstate(all="ignore"):
            value = in_blocks(np.array(priors.theta(z), np.float32)).astype(np.float32)
            # Single precision is twice as fast, but overflows sooner.
            overflowed = ~np.isfinite(value)
            if overflowed.any():
                again = in_blocks(np.array(priors.theta(z[:, overflowed].astype(float))))
                value[overflowed] = np.where(again < np.inf, again, -np.inf)
            return value + priors.log_density(z)

    return log_joint


def _sample_units(
    known: "Posterior", changed: Callable[[Unit], bool], rng: Rng, progress: Progress
) -> "Posterior":
    """Sample the units that are `changed`, each setting out from what is `known` of it."""
    require_progress(progress)
    rng = generator(rng)
    priors = known.priors
    draws = known.count
    units = _units(known.table, known.table.history.rows, known.share)
    require(
        len(units) * draws * len(priors.each) <= MAX_NUMBERS,
        f"{len(units):,} posteriors of {draws:,} draws are too many to keep. Use share=True, "
        "fewer draws or fewer participants.",
    )
    reuse_memory()
    due = {unit: part for unit, part in units.items() if unit not in known.samples or changed(unit)}
    samples = dict(known.samples)
    from_prior = priors.sample(2000, rng)
    logliks = _logliks(known.model, known.table, known.chance, list(due.values()))
    for done, (unit, loglik) in enumerate(zip(due, logliks, strict=True)):
        start = samples[unit].z if unit in samples else from_prior
        found = sample(_log_joint(loglik, len(due[unit]), priors), start, draws, rng)
        if not found:
            raise InputError(
                f"{known.model.name} gives the trials of {unit} no chance anywhere in its priors. "
                "Check that its hazard and response time are positive there, and that times are "
                "in seconds."
            )
        samples[unit] = found
        if progress:
            progress((done + 1) / len(due))
    return replace(known, samples={unit: own for unit, own in samples.items() if unit in units})


@dataclass(frozen=True, eq=False, repr=False)
class Posterior(Printable):
    """What `posterior` returns: one posterior for each unit.

    A unit is all of a participant's items in a condition or, without `share`, one of them.
    """

    model: Model
    priors: Priors
    table: Table
    share: bool
    count: int
    samples: Mapping[Unit, Sample]
    chance: Chance = 0.0

    @cached_property
    def evidence(self) -> pd.DataFrame:
        """By unit: the log evidence, its Monte Carlo error, and the effective number of draws."""
        index = pd.MultiIndex.from_tuples(list(self.samples), names=_unit_columns(self.share))
        # Resampling to equal weights adds noise of its own, at most that of independent draws.
        rows = [
            (s.log_evidence, s.error, 1 / (1 / s.effective + 1 / self.count))
            for s in self.samples.values()
        ]
        return pd.DataFrame(rows, index, ["log_evidence", "error", "effective"], float)

    @property
    def log_evidence(self) -> float:
        """The log probability of the trials under the priors. Times are densities per second."""
        return float(self.evidence["log_evidence"].sum())

    @property
    def log_evidence_error(self) -> float:
        """The Monte Carlo standard error of `log_evidence`."""
        return float(np.linalg.norm(self.evidence["error"]))

    def _natural(self, z: Array) -> dict[str, Array]:
        return self.model.to_natural(self.priors.theta(z.astype(float)))

    @cached_property
    def draws(self) -> dict[str, Array]:
        """Each parameter as [unit, draw] on its natural scale, in the order of `evidence`."""
        return self._natural(np.stack([own.z for own in self.samples.values()], 1))

    def by_unit(self, level: float = 0.95) -> pd.DataFrame:
        """Each unit's posterior, and how far the trials took it from the prior.

        Parameters
        ----------
        level : float
            The share of the posterior that an interval holds.

        Returns
        -------
        DataFrame
            The mean, SD and HDI by parameter and unit. `moved` is the shift of the mean and
            `sd_ratio` the SD, both in prior SDs (of the log, for alpha).

        Examples
        --------
        >>> import rbitlab as rb
        >>> schedule = rb.Schedule.blocks(10, 5, [60, 120, 300])
        >>> trials = rb.simulate(rb.EF, rb.EF.defaults, schedule, rng=1)
        >>> fitted = rb.posterior(rb.EF, trials.query("block < 3"), rng=1, draws=100)
        >>> list(fitted.by_unit())
        ['mean', 'sd', 'low', 'high', 'moved', 'sd_ratio']
        """
        prior = self._natural(self.priors.sample(40_000, np.random.default_rng(0)))
        tables = {}
        for name, draws in self.draws.items():
            after, before = (
                np.log10(x) if self.model[name].decades else x for x in (draws, prior[name])
            )
            columns = {"mean": draws.mean(1), "sd": draws.std(1)}
            columns["low"], columns["high"] = hdi(draws, level).T
            columns["moved"] = (after.mean(1) - before.mean()) / before.std()
            columns["sd_ratio"] = after.std(1) / before.std()
            tables[name] = pd.DataFrame(columns, self.evidence.index)
        return pd.concat(tables, names=["parameter"])

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """`by_unit`, as the median over the units.

        Parameters
        ----------
        level : float
            The share of the posterior that an interval holds.

        Returns
        -------
        DataFrame

        Examples
        --------
        >>> import rbitlab as rb
        >>> schedule = rb.Schedule.blocks(10, 5, [60, 120, 300])
        >>> trials = rb.simulate(rb.EF, rb.EF.defaults, schedule, rng=1)
        >>> fitted = rb.posterior(rb.EF, trials.query("block < 3"), rng=1, draws=100)
        >>> fitted.summary().index.tolist()
        ['alpha', 'beta']
        """
        return self.by_unit(level).groupby("parameter", sort=False).median()

    def headline(self) -> str:
        return (
            f"{self.model.name} on {self.model.observes}, {len(self.table.correct):,} trials: "
            f"log evidence {self.log_evidence:,.2f} ± {self.log_evidence_error:.2f}."
        )

    def notes(self) -> list[str]:
        notes = []
        if len(self.samples) > 1:
            notes.append(
                f"Medians over {len(self.samples):,} separate posteriors; by_unit() lists each."
            )
        summary = self.summary()
        uninformed = list(summary.query("sd_ratio > 0.9").index)
        if uninformed:
            pool = "" if self.share else " share=True pools each participant's items."
            notes.append(
                f"The trials barely narrow {', '.join(uninformed)}: the priors rule there.{pool}"
            )
        return notes + self._at_the_priors_ends(summary) + self.problems

    def _at_the_priors_ends(self, summary: pd.DataFrame) -> list[str]:
        """Where the trials ask for a value outside a flat prior, the draws pile up at its end."""
        ends = [
            f"{param.name} = {end:g}"
            for param, prior, (_, row) in zip(
                self.priors.params, self.priors.each, summary.iterrows(), strict=True
            )
            if isinstance(prior, Uniform) and row["sd_ratio"] < 0.5
            for end in (prior.low, prior.high)
            if end not in param.bounds and abs(row["mean"] - end) < _PILED_UP * row["sd"]
        ]
        message = (
            f"The draws pile up where the priors end, at {', '.join(ends)}, so the intervals there "
            "owe their limits to the priors. Give wider ones to see where the trials lead."
        )
        return [message] if ends else []

    @property
    def problems(self) -> list[str]:
        """What casts doubt on the sampling, as sentences."""
        poor = (self.evidence["effective"] < self.count / 8).sum()
        message = (
            f"{poor:,} of {self.model.name}'s posteriors rest on few effective draws, so their "
            "errors may be understated. The priors may be far from the data; check them, or ask "
            "for more draws."
        )
        return [message] if poor else []

    def _with(self, trials: pd.DataFrame) -> tuple[Table, Array]:
        """The known trials together with these, and these ones' rows of its traces.

        A trial replaces any of the same item and time.
        """
        old = self.table.frame
        keys = [column for column in (*self.table.labelled, "time_s") if column in old]
        require(
            isinstance(trials, pd.DataFrame) and set(keys) <= set(trials),
            f"Give the later trials as a DataFrame with the columns {', '.join(keys)} too.",
        )
        old = old[~pd.MultiIndex.from_frame(old[keys]).isin(pd.MultiIndex.from_frame(trials[keys]))]
        table = Table.of(pd.concat([old, trials]))
        return table, np.flatnonzero(table.rows >= len(old))

    def update(
        self, trials: pd.DataFrame, rng: Rng = None, progress: Progress = None
    ) -> "Posterior":
        """The posterior after more trials. Only the units that they touch are sampled again.

        Parameters
        ----------
        trials : DataFrame
            A trial that was seen before counts once.
        rng : int or numpy.random.Generator, optional
            A seed or a generator.
        progress : callable, optional
            Called with the share of the work that is done. It cancels the work by raising.

        Returns
        -------
        Posterior

        Examples
        --------
        >>> import rbitlab as rb
        >>> schedule = rb.Schedule.blocks(10, 5, [60, 120, 300])
        >>> trials = rb.simulate(rb.EF, rb.EF.defaults, schedule, rng=1)
        >>> fitted = rb.posterior(rb.EF, trials.query("block < 3"), rng=1, draws=100)
        >>> len(fitted.update(trials.query("block == 3"), rng=1).table.correct)
        30
        """
        table, rows = self._with(trials)
        # Other items' trials decide where the breaks between sessions lie.
        everywhere = self.model.recall.has(rest)
        touched = _units(table, rows, self.share)
        return _sample_units(
            replace(self, table=table), lambda unit: everywhere or unit in touched, rng, progress
        )

    def predict(
        self,
        trials: pd.DataFrame,
        by: Columns | None = None,
        level: float = 0.95,
        noise: bool = False,
        rng: Rng = 0,
    ) -> pd.DataFrame:
        """Recall, and any response time, with HDIs beside what was observed.

        Parameters
        ----------
        trials : DataFrame
            They may be later ones, with or without outcomes. A unit that was never fitted is
            predicted from the priors.
        by : str or list of str, optional
            Columns whose groups are averaged. By default each trial has its own row.
        level : float
            The share of the posterior that an interval holds.
        noise : bool
            Whether the HDIs are of what will be observed, instead of the model's mean.
        rng : int or numpy.random.Generator
            A seed or a generator.

        Returns
        -------
        DataFrame

        Examples
        --------
        >>> import rbitlab as rb
        >>> schedule = rb.Schedule.blocks(10, 5, [60, 120, 300])
        >>> trials = rb.simulate(rb.EF, rb.EF.defaults, schedule, rng=1)
        >>> fitted = rb.posterior(rb.EF, trials.query("block < 3"), rng=1, draws=100)
        >>> list(fitted.predict(trials, by="block"))
        ['recall', 'recall_low', 'recall_high', 'recall_observed']
        """
        require_flags(noise=noise)
        rng = generator(rng)
        table, rows = self._with(trials)
        rows = rows[table.traces.depth[rows] > 0]
        require(len(rows), "There is nothing to predict: each of these trials is its item's first.")
        frame = table.frame.iloc[table.rows[rows]]
        count = min(self.count, 1000)
        if by is None:
            as_given = np.argsort(table.rows[rows])
            group = np.argsort(as_given)
            index = frame.index[as_given]
        else:
            group, index = groups(frame, by)
        require(
            len(index) * count <= MAX_NUMBERS,
            "Too many trials to predict at once. Group them with `by`.",
        )
        units = _units(table, rows, self.share)
        draws = (
            self.samples[unit].z[:, :count]
            if unit in self.samples
            else self.priors.sample(count, rng)
            for unit in units
        )
        thetas = (np.array(self.priors.theta(z.astype(float))) for z in draws)
        history = table.traces.history(rows)
        chance = chance_by_trial(table, self.chance, rows)
        parts = list(units.values())
        predicted = predictions(
            self.model, frame, history, chance, parts, thetas, group, level, rng if noise else None
        )
        return predicted.set_axis(index)

    def agreement(self, trials: pd.DataFrame, by: Columns | None = None) -> pd.DataFrame:
        """Collins et al.'s r and RMSD between predicted and observed trials.

        Parameters
        ----------
        trials : DataFrame
            As for `predict`.
        by : str or list of str, optional
            The columns whose groups get a row each. By default `schedule` or, where the trials
            have no such column, `participant`.

        Returns
        -------
        DataFrame

        Examples
        --------
        >>> import rbitlab as rb
        >>> schedule = rb.Schedule.blocks(10, 5, [60, 120, 300])
        >>> trials = rb.simulate(rb.EF, rb.EF.defaults, schedule, rng=1)
        >>> fitted = rb.posterior(rb.EF, trials.query("block < 3"), rng=1, draws=100)
        >>> list(fitted.agreement(trials, by="item"))
        ['recall_r', 'recall_rmsd']
        """
        require(isinstance(trials, pd.DataFrame), "Give the trials as a DataFrame.")
        trials = trials.reset_index(drop=True)
        predicted = self.predict(trials)
        if by is None:
            by = "schedule" if "schedule" in trials else "participant"
        group, index = groups(trials.loc[predicted.index], by)
        return agreement(predicted, group).set_axis(index)


def posterior(
    model: Model,
    trials: pd.DataFrame | Table,
    rng: Rng = None,
    *,
    share: bool = True,
    priors: Mapping[str, Prior] | None = None,
    widen: float = 1,
    draws: int = 2000,
    chance: Chance = 0.0,
    progress: Progress = None,
) -> Posterior:
    """Sample a posterior for each participant in each condition.

    Parameters
    ----------
    model : Model
        One from `with_rt()` is fitted to the response times too.
    trials : DataFrame
        A trial table.
    rng : int or numpy.random.Generator, optional
        A seed or a generator.
    share : bool
        Whether a participant's items share their parameters. With False, every item has its own
        posterior, as in Collins et al.
    priors : dict, optional
        Priors from `rbitlab.memory.priors` by parameter, in place of the declared ones.
    widen : float
        Multiplies the width of all priors.
    draws : int
        How many to keep for each posterior.
    chance : float, str or dict
        The probability of a right guess: a number, the name of a column, or a dict by condition.
    progress : callable, optional
        Called with the share of the work that is done. It cancels the work by raising.

    Returns
    -------
    Posterior
        With `draws`, `summary()`, `log_evidence`, `predict()` and `update()`.

    Examples
    --------
    >>> import rbitlab as rb
    >>> schedule = rb.Schedule.blocks(10, 5, [60, 120, 300])
    >>> trials = rb.simulate(rb.EF, rb.EF.defaults, schedule, rng=1)
    >>> rb.posterior(rb.EF, trials, rng=1, draws=500).draws["alpha"].shape
    (1, 500)
    """
    model = checked_model(model)
    require_flags(share=share)
    require_count("draws", draws, 100, 100_000)
    chosen = Priors.of(model.params, priors, widen)
    blank = Posterior(model, chosen, Table.of(trials), share, draws, samples={}, chance=chance)
    return _sample_units(blank, lambda _: True, rng, progress)
