"""One model's account of a whole study, conditions included."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rbitlab.inference.likelihood import intercepts, recall_likelihood
from rbitlab.inference.mixed import Mixed, fit_mixed
from rbitlab.inference.pooled import identified
from rbitlab.memory.links import Array
from rbitlab.memory.model import Model
from rbitlab.study.trials import Table

FEW_PARTICIPANTS = 3  # fewer than this cannot be held out in turn, so their items are


def runs_of(*codes: Array) -> Array:
    """Number the stretches over which all `codes` stay the same."""
    return np.cumsum(np.diff(codes, prepend=-1).any(0)) - 1


@dataclass(frozen=True, eq=False)
class Candidate:
    """A model fitted with its varying parameters free in each condition, and in each participant within it."""

    model: Model
    table: Table
    mixed: Mixed
    place: Array  # of each scored trial, among the likelihood's
    cluster: Array  # of each unit: its participant, or its item where there are few
    varying: list[int]
    slots: Array  # [condition, parameter]: which coefficient that is

    @classmethod
    def of(cls, model: Model, table: Table) -> "Candidate":
        (person, people), (condition, conditions) = table.codes("participant"), table.codes("condition")
        crowd = len(people) >= FEW_PARTICIPANTS
        unit = runs_of(person, condition) if crowd else runs_of(table.traces.trace[table.history.rows])
        shared, place = recall_likelihood(model, table, intercepts(model), unit)
        first = np.unique(place, return_index=True)[1]
        free = identified(shared)[0]
        varying = [index for index in map(model.index, model.varying) if free[index]]
        terms, slots = [], np.empty((len(conditions), len(model.params)), int)
        for term in shared.terms:
            split = term.param in varying and len(conditions) > 1
            slots[:, term.param] = len(terms) + np.arange(len(conditions)) * split
            members = (condition[first] == np.arange(len(conditions))[:, None]).astype(float)
            terms += (
                [
                    term._replace(name=f"{term.name} in {label}", values=values)
                    for label, values in zip(conditions, members, strict=True)
                ]
                if split
                else [term]
            )
        mixed = fit_mixed(
            shared.with_terms(terms), unit[first], varying if crowd else [], np.ones(len(terms), bool), 1e-2
        )
        cluster = person[np.unique(unit, return_index=True)[1]] if crowd else np.arange(unit[-1] + 1)
        return cls(model, table, mixed, place, cluster, varying, slots)

    @cached_property
    def testable(self) -> Array:
        """The clusters that can be held out: not one that is all there is of some condition."""
        cluster, condition = self.cluster[self.mixed.unit[self.place]], self.table.codes("condition")[0]
        member = np.zeros((len(self.slots), cluster[-1] + 1), bool)
        member[condition, cluster] = True
        others = ~member[member.sum(1) == 1].any(0)
        return others if others.any() else ~others

    @cached_property
    def held_out(self) -> Array:
        """Each testable cluster's log-likelihood under a fit to the rest."""
        return np.nan_to_num(self.mixed.held_out(self.cluster)[self.testable], nan=-1e12, neginf=-1e12)

    @property
    def log_loss(self) -> float:
        return -self.held_out.sum() / self.testable[self.cluster[self.mixed.unit[self.place]]].sum()

    @cached_property
    def predicted(self) -> Array:
        return self.mixed.predicted[self.place]

    @cached_property
    def common_recall(self) -> tuple[Array, Array]:
        """Each condition's recall, had its median participant met the whole study's trials, and the gradient."""
        x, link, weight = self.mixed.x, self.model.link, np.bincount(self.place) / len(self.place)
        recall, gradient = np.zeros(len(self.slots)), np.zeros((len(self.slots), len(x)))
        for condition, slots in enumerate(self.slots):
            eta, *slopes = np.broadcast_arrays(*self.mixed.likelihood.jets(list(x[slots]), 1)[0], weight)[:-1]
            recall[condition], gradient[condition, slots] = (
                link.recall(eta) @ weight,
                slopes @ (link.slope(eta) * weight),
            )
        return recall, gradient
