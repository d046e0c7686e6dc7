"""Compare the conditions of a study."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from rbitlab.aliases import Array, Progress
from rbitlab.errors import require
from rbitlab.inference.comparison.adequacy import Adequacy, check_adequacy
from rbitlab.inference.comparison.contrasts import at_an_extreme
from rbitlab.inference.comparison.verdict import CANNOT_TELL, DIFFER, NO_EVIDENCE, Judgement, judge
from rbitlab.inference.fitting import MAX_LEVELS
from rbitlab.inference.newton import positive_part
from rbitlab.inference.pooled import fit_pooled
from rbitlab.inference.problems import estimation_problems, search_problems
from rbitlab.inference.rates import recall_rates
from rbitlab.inference.results import Estimates, Problem, share_interval
from rbitlab.inference.sandwich import Estimate, Evidence
from rbitlab.memory.catalog import CATALOG
from rbitlab.memory.model import Model
from rbitlab.study.trials import Table
from rbitlab.text import Printable


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Printable):
    """A verdict on a study's conditions. All estimates are under `model`."""

    adequacy: Adequacy
    judgements: list[Judgement]

    @property
    def model(self) -> Model:
        return self.adequacy.subject.model

    @property
    def table(self) -> Table:
        return self.adequacy.subject.table

    @cached_property
    def conditions(self) -> list[str]:
        return list(map(str, self.table.codes("condition")[1]))

    @property
    def verdict(self) -> str:
        """ "differ" if any pair does; else "cannot tell" if that is so for any; else "no evidence"."""
        verdicts = {judgement.verdict for judgement in self.judgements}
        return next(
            verdict for verdict in (DIFFER, CANNOT_TELL, NO_EVIDENCE) if verdict in verdicts
        )

    @property
    def p_value(self) -> float:
        """The least of the pairs' corrected p-values. It is 1 where no test can be made."""
        return min(judgement.p_value for judgement in self.judgements)

    @property
    def reason(self) -> str:
        """The verdict in words, for the pair that decides it."""
        return min(
            (j for j in self.judgements if j.verdict == self.verdict), key=lambda j: j.p_value
        ).reason

    @property
    def ranking(self) -> list[str]:
        """The conditions by predicted recall, best first. `pairs` says which steps are more than chance."""
        return [self.conditions[c] for c in np.argsort(-self.adequacy.subject.common_recall[0])]

    @property
    def pairs(self) -> pd.DataFrame:
        """The first's advantage in recall on the common schedule, with Holm-corrected p-values."""
        rows = [(j.first, j.second, *j.advantage, j.p_value, j.verdict) for j in self.judgements]
        columns = ["first", "second", "advantage", "low", "high", "p_value", "verdict"]
        return pd.DataFrame(rows, columns=columns).set_index(["first", "second"])

    @property
    def _evidence(self) -> Evidence:
        return self.adequacy.subject.evidence

    @cached_property
    def _rates(self) -> pd.DataFrame:
        return recall_rates(self.table, by_block=False).set_axis(
            pd.Index(self.conditions, name="condition")
        )

    @cached_property
    def _covariances(self) -> tuple[Array, Array]:
        """The sandwich, and the model's own. The sandwich takes the spreads as known, so the difference that
        estimating them makes to the model's own is added to it."""
        whitener = self._evidence.whitener
        own = self.adequacy.subject.mixed.covariance(np.ones(len(whitener), bool))
        return self._evidence.covariance + positive_part(own - whitener.T @ whitener), own

    def _covariance(self, *conditions: int) -> Array:
        """A lone participant shows nothing of how people vary, so there the model has to be trusted."""
        lone = (
            self.adequacy.subject.mixed.vary
            and self._rates["participants"].iloc[list(conditions)].min() < 2
        )
        return self._covariances[bool(lone)]

    def _estimate(self, value: float, gradient: Array, *conditions: int) -> Estimate:
        se = float(np.sqrt(gradient @ self._covariance(*conditions) @ gradient))
        return self._evidence.estimate(value, gradient)._replace(se=se)

    @cached_property
    def estimates(self) -> dict[str, Estimates]:
        """By condition: parameters, intervals, ellipse, and each participant's shrunken estimate."""
        subject, estimates = self.adequacy.subject, {}
        mixed, firsts = (
            subject.mixed,
            np.unique(subject.mixed.unit[subject.place], return_index=True)[1],
        )
        (person, people), condition = (
            self.table.codes("participant"),
            self.table.codes("condition")[0],
        )
        for c, (label, slots) in enumerate(zip(self.conditions, subject.slots, strict=True)):
            units = np.flatnonzero(condition[firsts] == c)
            population = (
                mixed.population(people[person[firsts[units]]], units) if mixed.vary else None
            )
            df = (len(units) if len(units) > 1 else len(people)) - 1
            covariance = self._covariance(c)[np.ix_(slots, slots)]
            estimates[label] = Estimates(
                self.model, self.model.names, mixed.x[slots], covariance, (), population, max(df, 1)
            )
        return estimates

    @property
    def parameters(self) -> pd.DataFrame:
        """Each condition's parameters on the natural scale. Those outside `model.varying` are shared."""
        return pd.concat(
            {label: part.summary() for label, part in self.estimates.items()}, names=["condition"]
        )

    @property
    def effects(self) -> pd.DataFrame:
        """For each pair, the first's parameters minus the second's, on the display scale (decades, for alpha)."""
        subject, rows = self.adequacy.subject, {}
        for judgement in self.judgements:
            pair = [self.conditions.index(label) for label in (judgement.first, judgement.second)]
            for index in subject.varying:
                param, slots, gradient = (
                    self.model.params[index],
                    subject.slots[pair, index],
                    np.zeros_like(subject.mixed.x),
                )
                values, slopes = param.rescale(subject.mixed.x[slots], "display")
                gradient[slots] = slopes * [1, -1]
                difference = self._estimate(values[0] - values[1], gradient, *pair)
                rows[judgement.first, judgement.second, param.label] = difference.interval()
        return pd.DataFrame(rows, ["difference", "low", "high"]).T.rename_axis(
            ["first", "second", "parameter"]
        )

    @cached_property
    def problems(self) -> tuple[Problem, ...]:
        mixed = self.adequacy.subject.mixed
        found = estimation_problems(
            mixed.likelihood, fit_pooled(mixed.likelihood, tolerance=1e-6), "a weak prior"
        )
        return (
            *found,
            *search_problems(mixed.likelihood, mixed.x, mixed.converged),
            *self.adequacy.problems,
        )

    def summary(self) -> pd.DataFrame:
        """By condition: the classic recall rate, and the recall predicted on one common schedule."""
        common = enumerate(zip(*self.adequacy.subject.common_recall, strict=True))
        rows = [
            self._estimate(recall, gradient, c).interval(0, 1) for c, (recall, gradient) in common
        ]
        rates = self._rates.rename(
            columns={"recall": "rate", "low": "rate_low", "high": "rate_high"}
        )
        predicted = pd.DataFrame(rows, rates.index, ["predicted", "low", "high"])
        # Near 0 or 100%, an interval from the slope alone is too narrow.
        count, extreme = np.bincount(self.table.codes("condition")[0]), at_an_extreme(self.table)
        low, high = share_interval(predicted["predicted"].to_numpy() * count, count)
        predicted["low"] = np.where(extreme, np.minimum(predicted["low"], low), predicted["low"])
        predicted["high"] = np.where(
            extreme, np.maximum(predicted["high"], high), predicted["high"]
        )
        # Where the common schedule holds delays that a condition never came near, its data say nothing.
        apart = [
            label for j in self.judgements if not j.comparable for label in (j.first, j.second)
        ]
        predicted.loc[predicted.index.isin(apart), ["low", "high"]] = [0, 1]
        params = pd.DataFrame([part.params for part in self.estimates.values()], rates.index)[
            self.model.varying
        ]
        return pd.concat([rates.pop("participants"), rates, predicted, params], axis=1)

    def headline(self) -> str:
        return f"{self.reason} Model: {self.model.name}."

    def notes(self) -> list[str]:
        pairs = [f"{j.first} and {j.second}: {j.verdict}" for j in self.judgements]
        return [*([f"By pair. {'; '.join(pairs)}."] if len(pairs) > 1 else []), *self.problems]


def compare(
    trials: pd.DataFrame | Table,
    model: Model | None = None,
    *,
    rivals: Sequence[Model] = CATALOG,
    progress: Progress = None,
) -> Comparison:
    """Do the table's conditions differ in memory, once their schedules are allowed for?

    Conditions may be between, within or partly within participants. The model is the one among `rivals` that
    best predicts held-out participants. Giving `model` forces it; the rivals then only serve to check it.
    """
    table = Table.of(trials)
    count = len(table.codes("condition")[1])
    require(
        count > 1,
        "Comparing takes a 'condition' column with two or more scored conditions. For one, use rb.fit.",
    )
    require(
        count <= MAX_LEVELS,
        f"There are {count} conditions, and the limit is {MAX_LEVELS}. Check the 'condition' column.",
    )
    require(
        all(isinstance(each, Model) for each in [*rivals, *[model] * bool(model)]),
        "Give a model itself, such as rb.EF, not its name.",
    )
    require(model or rivals, "Give a model, or some rivals to choose from.")
    adequacy = check_adequacy(table, model, rivals, progress)
    return Comparison(adequacy, judge(adequacy.subject, [] if model else adequacy.plausible))
