"""Posteriors, for each item of each participant or shared across a participant's items."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rbitlab.aliases import Array, Progress, Rng
from rbitlab.errors import InputError, require
from rbitlab.inference.bayes.predictions import MAX_NUMBERS, Columns, agreement, forecast, groups
from rbitlab.inference.bayes.sampler import Sample, sample
from rbitlab.inference.outcomes import outcomes_of
from rbitlab.memory.formula import reuse_memory
from rbitlab.memory.model import Model
from rbitlab.memory.priors import Prior, Priors, hdi
from rbitlab.memory.symbols import rest
from rbitlab.study.schedule import require_count
from rbitlab.study.trials import Table
from rbitlab.text import Printable

_CACHE = 100_000  # trials times draws that are scored together
Unit = tuple[Any, ...]


def _units(table: Table, rows: Array, share: bool) -> dict[Unit, Array]:
    """Each unit's places among `rows` of the table's traces."""
    labelled = list(table.labelled.values())[: 2 if share else 3]
    codes = np.array([codes[table.rows[rows]] for codes, _ in labelled])
    starts = np.flatnonzero(np.diff(codes, prepend=-1).any(0))
    keys = zip(
        *(labels[own[starts]] for own, (_, labels) in zip(codes, labelled, strict=True)),
        strict=True,
    )
    return dict(zip(keys, np.split(np.arange(len(rows)), starts[1:]), strict=False))


def _logliks(
    model: Model, table: Table, parts: Sequence[Array]
) -> Iterator[Callable[[Array], Array]]:
    """For each part of the scored trials, its log-likelihood at [parameter, draw]."""
    outcomes = outcomes_of(model, table).astype(np.float32)

    def bound(part: Array, values: Callable[[Array], list[Array]]) -> Callable[[Array], Array]:
        own = outcomes.take((part, np.newaxis))
        return lambda theta: own.loglik(values(theta)).sum(0)

    return map(bound, parts, model.joint.bind_draws(table.history, parts))


def _log_joint(
    loglik: Callable[[Array], Array], trials: int, priors: Priors
) -> Callable[[Array], Array]:
    def in_blocks(theta: Array) -> Array:
        blocks = -(-theta.shape[1] // max(_CACHE // trials, 256))
        return np.concatenate([loglik(block) for block in np.array_split(theta, blocks, 1)])

    def log_joint(z: Array) -> Array:
        with np.errstate(all="ignore"):
            value = in_blocks(np.array(priors.theta(z), np.float32)).astype(np.float32)
            # Single precision is twice as fast, but overflows sooner.
            if (lost := ~np.isfinite(value)).any():
                again = in_blocks(np.array(priors.theta(z[:, lost].astype(float))))
                value[lost] = np.where(again < np.inf, again, -np.inf)
            return value + priors.log_density(z)

    return log_joint


def _sample_units(
    known: "Posterior", changed: Callable[[Unit], bool], rng: Rng, progress: Progress
) -> "Posterior":
    """Sample the units that are `changed`, each setting out from what is `known` of it."""
    rng, priors, draws = np.random.default_rng(rng), known.priors, known.count
    units = _units(known.table, known.table.history.rows, known.share)
    require(
        len(units) * draws * len(priors.each) <= MAX_NUMBERS,
        f"{len(units):,} posteriors of {draws:,} draws are too many to keep. Use share=True, fewer draws "
        "or fewer participants.",
    )
    reuse_memory()
    due = {unit: part for unit, part in units.items() if unit not in known.samples or changed(unit)}
    samples, from_prior = dict(known.samples), priors.sample(2000, rng)
    logliks = _logliks(known.model, known.table, list(due.values()))
    for done, (unit, loglik) in enumerate(zip(due, logliks, strict=True)):
        start = samples[unit].z if unit in samples else from_prior
        found = sample(_log_joint(loglik, len(due[unit]), priors), start, draws, rng)
        if not found:
            raise InputError(
                f"{known.model.name} gives the trials of {unit} no chance anywhere in its priors. Check that "
                "its hazard and response time are positive there, and that times are in seconds."
            )
        samples[unit] = found
        if progress:
            progress((done + 1) / len(due))
    return replace(known, samples={unit: own for unit, own in samples.items() if unit in units})


@dataclass(frozen=True, eq=False, repr=False)
class Posterior(Printable):
    """One posterior for each unit: a participant's item or, with `share`, all their items in a condition."""

    model: Model
    priors: Priors
    table: Table
    share: bool
    count: int
    samples: Mapping[Unit, Sample]

    @cached_property
    def evidence(self) -> pd.DataFrame:
        """By unit: the log evidence, its Monte Carlo error, and the effective number of draws."""
        names = list(self.table.labelled)[: 2 if self.share else 3]
        index = pd.MultiIndex.from_tuples(list(self.samples), names=names)
        # Resampling to equal weights adds noise of its own, at most that of independent draws.
        rows = [
            (s.log_evidence, s.error, 1 / (1 / s.effective + 1 / self.count))
            for s in self.samples.values()
        ]
        return pd.DataFrame(rows, index, ["log_evidence", "error", "effective"], float)

    @property
    def log_evidence(self) -> float:
        """The log probability of the trials, averaged over the priors. Times are densities per second."""
        return float(self.evidence["log_evidence"].sum())

    @property
    def log_evidence_error(self) -> float:
        return float(np.linalg.norm(self.evidence["error"]))

    def _natural(self, z: Array) -> dict[str, Array]:
        return self.model.to_natural(self.priors.theta(z.astype(float)))

    @cached_property
    def draws(self) -> dict[str, Array]:
        """Each parameter as [unit, draw], on its natural scale. Units are in the order of `evidence`."""
        return self._natural(np.stack([own.z for own in self.samples.values()], 1))

    def by_unit(self, level: float = 0.95) -> pd.DataFrame:
        """Means, SDs and HDIs, and how far the trials took each parameter from its prior.

        `moved` is the shift of the mean and `sd_ratio` the SD, in prior SDs (of the log, for alpha).
        """
        prior, tables = self._natural(self.priors.sample(40_000, np.random.default_rng(0))), {}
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
        """`by_unit`, as the median over the units."""
        return self.by_unit(level).groupby("parameter", sort=False).median()

    def headline(self) -> str:
        return (
            f"{self.model.name} on {self.model.observes}, {len(self.table.correct):,} trials: log evidence "
            f"{self.log_evidence:,.2f} ± {self.log_evidence_error:.2f}."
        )

    def notes(self) -> list[str]:
        notes = []
        if len(self.samples) > 1:
            notes.append(
                f"Medians over {len(self.samples):,} separate posteriors; by_unit() lists each."
            )
        if ruled := list(self.summary().query("sd_ratio > 0.9").index):
            pool = "" if self.share else " share=True pools each participant's items."
            notes.append(
                f"The trials barely narrow {', '.join(ruled)}: the priors rule there.{pool}"
            )
        return notes + self.problems

    @property
    def problems(self) -> list[str]:
        poor = (self.evidence["effective"] < self.count / 8).sum()
        message = (
            f"{poor:,} of {self.model.name}'s posteriors rest on few effective draws, so their errors may be "
            "understated. The priors may be far from the data; check them, or ask for more draws."
        )
        return [message] if poor else []

    def _with(self, trials: pd.DataFrame) -> tuple[Table, Array]:
        """The known trials with these, which replace any of the same item and time, and these ones' rows."""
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
        """The posterior after these trials too. Only the units that they touch are sampled again."""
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
        """Recall, and response time if modelled, with HDIs: for each trial, or its mean over each group `by`.

        The trials may be later ones, with or without outcomes. The HDIs are of the model's mean or, with
        `noise`, of what will be observed. A unit that was never fitted is predicted from the priors.
        """
        rng, (table, rows) = np.random.default_rng(rng), self._with(trials)
        rows = rows[table.traces.depth[rows] > 0]
        require(len(rows), "There is nothing to predict: each of these trials is its item's first.")
        frame, count = table.frame.iloc[table.rows[rows]], min(self.count, 1000)
        order = np.argsort(table.rows[rows])
        group, index = (np.argsort(order), frame.index[order]) if by is None else groups(frame, by)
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
        history, parts = table.traces.history(rows), list(units.values())
        predicted = forecast(
            self.model, frame, history, parts, thetas, group, level, rng if noise else None
        )
        return predicted.set_axis(index)

    def agreement(self, trials: pd.DataFrame, by: Columns = "schedule") -> pd.DataFrame:
        """Collins et al.'s r and RMSD between predicted and observed trials, in each group."""
        trials = trials.reset_index(drop=True)
        predicted = self.predict(trials)
        group, index = groups(trials.loc[predicted.index], by)
        return agreement(predicted, group).set_axis(index)


def posterior(
    model: Model,
    trials: pd.DataFrame | Table,
    rng: Rng = None,
    *,
    share: bool = False,
    priors: Mapping[str, Prior] | None = None,
    widen: float = 1,
    draws: int = 2000,
    progress: Progress = None,
) -> Posterior:
    """A posterior for each participant's every item, as in Collins et al., or with `share` for all.

    `priors` replaces the declared ones by name, and `widen` multiplies the width of all.
    """
    require(
        isinstance(model, Model),
        "Give a model first, then the trials: rb.posterior(rb.PPE, trials).",
    )
    require_count("draws", draws, 100, 100_000)
    blank = Posterior(
        model, Priors.of(model.params, priors, widen), Table.of(trials), share, draws, {}
    )
    return _sample_units(blank, lambda _: True, rng, progress)
