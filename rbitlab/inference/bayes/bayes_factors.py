"""Bayes factors, with their sensitivity to the priors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from math import log
from typing import Any

import numpy as np
import pandas as pd

from rbitlab.aliases import Progress, Rng
from rbitlab.errors import require
from rbitlab.inference.bayes.posterior import Posterior, posterior
from rbitlab.memory.checks import generator, is_number, require_progress
from rbitlab.memory.model import Model
from rbitlab.memory.priors import Prior
from rbitlab.study.chance import Chance
from rbitlab.study.trials import Table
from rbitlab.text import Printable

CLEAR = log(3)  # a smaller Bayes factor is barely worth a mention
GivenPriors = Mapping[str, Prior] | None


@dataclass(frozen=True, eq=False, repr=False)
class BayesFactor(Printable):
    """What `bayes_factor` returns: natural logs, positive where they favour the first model.

    A "marginal" one weighs all the trials under the priors. A "held_out" one weighs the held-out
    trials under the posteriors from the others. `evidence` is by model (0 or 1), width of its
    priors and participant.
    """

    models: tuple[Model, Model]
    evidence: pd.DataFrame
    problems: tuple[str, ...]

    @property
    def kinds(self) -> list[str]:
        """The factors that were computed: "marginal", and perhaps "held_out" too."""
        return [kind for kind in ("marginal", "held_out") if kind in self.evidence]

    @property
    def widths(self) -> list[float]:
        """The factors by which the priors were widened."""
        return list(self.evidence.index.unique("width"))

    def by_participant(self, first: float = 1, second: float = 1) -> pd.DataFrame:
        """Each participant's log Bayes factors, with their Monte Carlo errors.

        Parameters
        ----------
        first, second : float
            The width of each model's priors, out of `widths`.

        Returns
        -------
        DataFrame

        Examples
        --------
        >>> import rbitlab as rb
        >>> schedule = rb.Schedule.blocks(10, 5, [60, 120, 300])
        >>> trials = rb.simulate(rb.EF, rb.EF.defaults, schedule, rng=1)
        >>> factor = rb.bayes_factor(rb.EF, rb.Weibull, trials, rng=1, draws=100)
        >>> list(factor.by_participant())
        ['marginal', 'marginal_error']
        """
        require(
            first in self.widths and second in self.widths,
            f"The widths that were computed are {self.widths}.",
        )
        one = self.evidence.loc[0, first]
        other = self.evidence.loc[1, second]
        table = np.hypot(one, other)  # right for the errors
        table[self.kinds] = (one - other)[self.kinds]
        return table

    def at(self, first: float = 1, second: float = 1) -> pd.Series:
        """The log Bayes factors of all participants together, with their Monte Carlo errors.

        Parameters
        ----------
        first, second : float
            The width of each model's priors, out of `widths`.

        Returns
        -------
        Series

        Examples
        --------
        >>> import rbitlab as rb
        >>> schedule = rb.Schedule.blocks(10, 5, [60, 120, 300])
        >>> trials = rb.simulate(rb.EF, rb.EF.defaults, schedule, rng=1)
        >>> factor = rb.bayes_factor(rb.EF, rb.Weibull, trials, rng=1, draws=100)
        >>> bool(factor.at(1, 1)["marginal"] == factor.log_bf)
        True
        """
        table = self.by_participant(first, second)
        return table.sum().where(table.columns.isin(self.kinds), (table**2).sum() ** 0.5)

    @property
    def log_bf(self) -> float:
        """The marginal log Bayes factor, under the priors as they were given."""
        return float(self.at()["marginal"])

    def reach(self, kind: str = "marginal") -> tuple[float, float]:
        """How far a log Bayes factor moves over every pairing of the two models' widths.

        Parameters
        ----------
        kind : {"marginal", "held_out"}

        Returns
        -------
        (float, float)
            The least and the most.

        Examples
        --------
        >>> import rbitlab as rb
        >>> schedule = rb.Schedule.blocks(10, 5, [60, 120, 300])
        >>> trials = rb.simulate(rb.EF, rb.EF.defaults, schedule, rng=1)
        >>> factor = rb.bayes_factor(rb.EF, rb.Weibull, trials, rng=1, draws=100)
        >>> low, high = factor.reach()
        >>> low < factor.log_bf < high
        True
        """
        require(
            kind in self.kinds, f"kind must be one of {self.kinds}. Give held_out to have both."
        )
        totals = self.evidence[kind].groupby(["model", "width"]).sum()
        return float(totals[0].min() - totals[1].max()), float(totals[0].max() - totals[1].min())

    def verdict(self, kind: str = "marginal") -> str:
        """Which model is clearly favoured, at every pairing of the widths.

        Parameters
        ----------
        kind : {"marginal", "held_out"}

        Returns
        -------
        str
            That model's name, or "neither", or "depends on the priors".

        Examples
        --------
        >>> import rbitlab as rb
        >>> schedule = rb.Schedule.blocks(10, 5, [60, 120, 300])
        >>> trials = rb.simulate(rb.EF, rb.EF.defaults, schedule, rng=1)
        >>> rb.bayes_factor(rb.EF, rb.EF, trials, rng=1, widths=[1.1]).verdict()
        'neither'
        """
        low, high = self.reach(kind)
        clear = CLEAR + 2 * self.at()[f"{kind}_error"]
        first, second = self.models
        if low > clear:
            return first.name
        if high < -clear:
            return second.name
        return "neither" if max(-low, high) <= clear else "depends on the priors"

    def headline(self) -> str:
        first, second = self.models
        return f"ln Bayes factors for {first.name} over {second.name}, on {first.observes}."

    def summary(self) -> pd.DataFrame:
        """With both models' priors widened alike."""
        return pd.DataFrame(
            [self.at(w, w) for w in self.widths], pd.Index(self.widths, name="prior width")
        )

    def notes(self) -> list[str]:
        lines = []
        for kind in self.kinds:
            low, high = self.reach(kind)
            lines.append(
                f"{kind.replace('_', ' ').capitalize()}: {low:+,.1f} to {high:+,.1f} over every "
                f"pairing of the widths. Verdict: {self.verdict(kind)}."
            )
        return [*lines, *self.problems]


def _earlier(table: Table, held_out: Any) -> tuple[Table, pd.DataFrame]:
    """The table with the held-out outcomes blanked, and the held-out trials."""
    mask = np.asarray(held_out)
    trials = table.frame
    require(
        mask.dtype == bool and mask.shape == (len(trials),),
        'held_out must be true or false for each trial, such as trials["time_s"] > 86400.',
    )
    traces = table.traces
    held = mask[table.rows] & traces.scored
    kept = traces.scored & ~held
    require(held.any() and kept.any(), "Hold out some of the scored trials, but not all.")
    require(
        not traces.earlier(held)[kept].any(),
        "Hold out each item's last trials, not its earlier ones.",
    )
    return Table.of(trials.assign(correct=trials["correct"].astype(float).mask(mask))), trials[mask]


def _by_participant(fitted: Posterior) -> pd.DataFrame:
    parts = fitted.evidence.assign(variance=fitted.evidence["error"] ** 2)
    return parts.groupby("participant", sort=False)[["log_evidence", "variance"]].sum()


def _evidence(before: Posterior, after: Posterior) -> pd.DataFrame:
    """By participant: the log evidence of all trials, and of any that only `after` has seen."""
    whole = _by_participant(after)
    columns = {"marginal": whole["log_evidence"], "marginal_error": whole["variance"] ** 0.5}
    if after is not before:
        part = _by_participant(before).reindex(whole.index, fill_value=0)
        columns["held_out"] = whole["log_evidence"] - part["log_evidence"]
        columns["held_out_error"] = (whole["variance"] + part["variance"]) ** 0.5
    return pd.DataFrame(columns)


def bayes_factor(
    first: Model,
    second: Model,
    trials: pd.DataFrame | Table,
    held_out: Any = None,
    rng: Rng = None,
    *,
    widths: Sequence[float] = (0.5, 1, 3),
    priors: tuple[GivenPriors, GivenPriors] = (None, None),
    share: bool = True,
    draws: int = 500,
    chance: Chance = 0.0,
    progress: Progress = None,
) -> BayesFactor:
    """Weigh two models, under their priors and under narrower and wider ones.

    Parameters
    ----------
    first, second : Model
        They must describe the same measures, so call `with_rt` alike on both or on neither.
    trials : DataFrame
        A trial table.
    held_out : array of bool, optional
        Marks later trials, which are then also weighed given the rest.
    rng : int or numpy.random.Generator, optional
        A seed or a generator.
    widths : list of float
        The factors by which to widen the priors. 1 is always among them.
    priors : (dict, dict)
        For each model, any priors by parameter in place of the declared ones.
    share : bool
        Whether a participant's items share their parameters. With False, as in Collins et al.,
        a model pays for its priors on every item, and the true one can lose.
    draws : int
        For each posterior.
    chance : float, str or dict
        The probability of a right guess: a number, the name of a column, or a dict by condition.
    progress : callable, optional
        Called with the share of the work that is done. It cancels the work by raising.

    Returns
    -------
    BayesFactor
        With `log_bf`, `verdict()`, `at()`, `reach()` and `by_participant()`.

    Examples
    --------
    >>> import rbitlab as rb
    >>> schedule = rb.Schedule.blocks(10, 5, [60, 120, 300])
    >>> trials = rb.simulate(rb.EF, rb.EF.defaults, schedule, rng=1)
    >>> factor = rb.bayes_factor(rb.EF, rb.Weibull, trials, rng=1, draws=100)
    >>> factor.widths
    [0.5, 1.0, 3.0]
    """
    require(
        isinstance(first, Model) and isinstance(second, Model), "Give two models, then the trials."
    )
    require(
        first.observes == second.observes,
        f"Both models must explain the same data, but one observes {first.observes}, and the "
        f"other {second.observes}. Call with_rt alike on both.",
    )
    given = list(widths) if np.iterable(widths) else [widths]
    require(all(map(is_number, given)), "Give widths as a list of numbers, such as [0.5, 3].")
    widths = sorted({1, *given})
    require(
        len(widths) > 1, "A Bayes factor needs its sensitivity. Give at least one width besides 1."
    )
    require(
        isinstance(priors, tuple | list) and len(priors) == 2,
        'Give priors for each model, or None: priors=({"b": Uniform(0, 0.5)}, None), say.',
    )
    require_progress(progress)
    rng = generator(rng)
    table = Table.of(trials)
    later = None
    if held_out is not None:
        table, later = _earlier(table, held_out)
    jobs = list(product(enumerate((first, second)), widths))

    def report(done: float, share_of_half: float) -> None:
        """Each job has two halves: the earlier trials, and then the held-out ones."""
        if progress:
            progress((done + share_of_half / 2) / len(jobs))

    tables = {}
    problems = []
    for done, ((side, model), width) in enumerate(jobs):
        before = posterior(
            model,
            table,
            rng,
            share=share,
            priors=priors[side],
            widen=width,
            draws=draws,
            chance=chance,
            progress=partial(report, done),
        )
        after = before if later is None else before.update(later, rng, partial(report, done + 0.5))
        tables[side, width] = _evidence(before, after)
        for problem in after.problems or before.problems:
            problems.append(f"At width {width:g}: {problem}")
    evidence = pd.concat(tables, names=["model", "width"])
    return BayesFactor((first, second), evidence, tuple(problems))
