"""Bayes factors, with their sensitivity to the priors."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from math import log
from typing import Any

import numpy as np
import pandas as pd

from rbitlab.aliases import Rng
from rbitlab.errors import require
from rbitlab.inference.bayes.posterior import Posterior, posterior
from rbitlab.memory.model import Model
from rbitlab.memory.priors import Prior
from rbitlab.study.trials import Table
from rbitlab.text import Printable

CLEAR = log(3)  # a smaller Bayes factor is barely worth a mention
GivenPriors = Mapping[str, Prior] | None


@dataclass(frozen=True, eq=False, repr=False)
class BayesFactor(Printable):
    """Natural logs of Bayes factors, positive where they favour the first model.

    A "marginal" one weighs all the trials under the priors. A "held_out" one weighs the held-out trials under
    the posteriors from the others. `evidence` is by model (0 or 1), width of its priors and participant.
    """

    models: tuple[Model, Model]
    evidence: pd.DataFrame
    problems: tuple[str, ...]

    @property
    def kinds(self) -> list[str]:
        return list(self.evidence.columns[::2])

    @property
    def widths(self) -> list[float]:
        return list(self.evidence.index.unique("width"))

    def by_participant(self, first: float = 1, second: float = 1) -> pd.DataFrame:
        """The log Bayes factors and their Monte Carlo errors, with each model's priors at these widths."""
        require(
            {first, second} <= set(self.widths), f"The widths that were computed are {self.widths}."
        )
        one, other = self.evidence.loc[0, first], self.evidence.loc[1, second]
        table = np.hypot(one, other)
        table[self.kinds] = (one - other)[self.kinds]
        return table

    def at(self, first: float = 1, second: float = 1) -> pd.Series:
        """The same, for all participants together."""
        table = self.by_participant(first, second)
        return table.sum().where(table.columns.isin(self.kinds), (table**2).sum() ** 0.5)

    @property
    def log_bf(self) -> float:
        return float(self.at()["marginal"])

    def reach(self, kind: str = "marginal") -> tuple[float, float]:
        """The least and the most that it comes to, over every pairing of the two models' widths."""
        require(
            kind in self.kinds, f"kind must be one of {self.kinds}. Give held_out to have both."
        )
        totals = self.evidence[kind].groupby(["model", "width"]).sum()
        return float(totals[0].min() - totals[1].max()), float(totals[0].max() - totals[1].min())

    def verdict(self, kind: str = "marginal") -> str:
        """The name of the model that is favoured at every width, or "neither", or "depends on the priors"."""
        low, high = self.reach(kind)
        clear = CLEAR + 2 * self.at()[f"{kind}_error"]
        if low > clear or high < -clear:
            return self.models[high < 0].name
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
                f"{kind.replace('_', ' ').capitalize()}: {low:+,.1f} to {high:+,.1f} over every pairing of "
                f"the widths. Verdict: {self.verdict(kind)}."
            )
        return [*lines, *self.problems]


def _earlier(table: Table, held_out: Any) -> tuple[Table, pd.DataFrame]:
    """The table with the held-out outcomes blanked, and the held-out trials."""
    mask, trials = np.asarray(held_out), table.frame
    require(
        mask.dtype == bool and mask.shape == (len(trials),),
        'held_out must be true or false for each trial, such as trials["time_s"] > 86400.',
    )
    traces, held = table.traces, mask[table.rows] & table.traces.scored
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


def bayes_factor(
    first: Model,
    second: Model,
    trials: pd.DataFrame | Table,
    held_out: Any = None,
    rng: Rng = None,
    *,
    widths: Sequence[float] = (0.5, 1, 3),
    priors: tuple[GivenPriors, GivenPriors] = (None, None),
    share: bool = False,
    draws: int = 500,
    progress: Callable[[float], None] | None = None,
) -> BayesFactor:
    """Weigh two models of the same measures, under their priors and under those priors times `widths`.

    `held_out` marks later trials to predict from the rest. The other arguments are as for `posterior`.
    """
    require(
        isinstance(first, Model) and isinstance(second, Model), "Give two models, then the trials."
    )
    require(
        first.observes == second.observes,
        f"Both models must explain the same data, but one observes {first.observes}, and the other "
        f"{second.observes}. Call with_rt alike on both.",
    )
    widths = sorted({1, *widths})
    require(
        len(widths) > 1, "A Bayes factor needs its sensitivity. Give at least one width besides 1."
    )
    rng, table, tables, problems = np.random.default_rng(rng), Table.of(trials), {}, []
    table, later = (table, None) if held_out is None else _earlier(table, held_out)
    jobs = list(product(enumerate((first, second)), widths))
    for done, ((side, model), width) in enumerate(jobs):

        def report(share: float, done: float = done) -> None:
            if progress:
                progress((done + share / 2) / len(jobs))

        options: dict[str, Any] = {
            "share": share,
            "priors": priors[side],
            "widen": width,
            "draws": draws,
        }
        before = posterior(model, table, rng, progress=report, **options)
        after = (
            before if later is None else before.update(later, rng, lambda share: report(1 + share))
        )
        whole = _by_participant(after)
        columns = {"marginal": whole["log_evidence"], "marginal_error": whole["variance"] ** 0.5}
        if later is not None:
            part = _by_participant(before).reindex(whole.index, fill_value=0)
            columns["held_out"] = whole["log_evidence"] - part["log_evidence"]
            columns["held_out_error"] = (whole["variance"] + part["variance"]) ** 0.5
        tables[side, width] = pd.DataFrame(columns)
        problems += [
            f"At width {width:g}: {problem}" for problem in after.problems or before.problems
        ]
    return BayesFactor(
        (first, second), pd.concat(tables, names=["model", "width"]), tuple(problems)
    )
