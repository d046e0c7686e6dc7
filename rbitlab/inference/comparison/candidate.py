"""One model's account of a whole study, conditions included."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.polynomial.hermite_e import hermegauss

from rbitlab.aliases import Array
from rbitlab.inference.expected import recall_jet, recall_over_outcomes
from rbitlab.inference.likelihood import Likelihood, Term
from rbitlab.inference.mixed import Mixed, fit_mixed
from rbitlab.inference.pooled import identified
from rbitlab.inference.sandwich import Evidence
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
        (person, people), (condition, conditions) = (
            table.codes("participant"),
            table.codes("condition"),
        )
        crowd = len(people) >= FEW_PARTICIPANTS
        unit = (
            runs_of(person, condition) if crowd else runs_of(table.traces.trace[table.history.rows])
        )
        shared, place = Likelihood.of_table(model, table).merged(unit)
        first = np.unique(place, return_index=True)[1]
        free = identified(shared)[0]
        varying = [index for index in map(model.index, model.varying) if free[index]]
        terms: list[Term] = []
        slots = np.empty((len(conditions), len(model.params)), int)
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
            shared.with_terms(terms),
            unit[first],
            varying if crowd else [],
            np.ones(len(terms), bool),
            1e-2,
        )
        cluster = (
            person[np.unique(unit, return_index=True)[1]] if crowd else np.arange(unit[-1] + 1)
        )
        return cls(model, table, mixed, place, cluster, varying, slots)

    @cached_property
    def testable(self) -> Array:
        """The clusters that can be held out: not one that is all there is of some condition."""
        cluster, condition = (
            self.cluster[self.mixed.unit[self.place]],
            self.table.codes("condition")[0],
        )
        member = np.zeros((len(self.slots), cluster[-1] + 1), bool)
        member[condition, cluster] = True
        others = ~member[member.sum(1) == 1].any(0)
        return others if others.any() else ~others

    @cached_property
    def held_out(self) -> Array:
        """Each testable cluster's log-likelihood under a fit to the rest."""
        return np.nan_to_num(
            self.mixed.held_out(self.cluster)[self.testable], nan=-1e12, neginf=-1e12
        )

    @property
    def log_loss(self) -> float:
        return -self.held_out.sum() / self.testable[self.cluster[self.mixed.unit[self.place]]].sum()

    @cached_property
    def evidence(self) -> Evidence:
        return Evidence.of(self.mixed, self.cluster)

    @cached_property
    def at_modes(self) -> tuple[Array, Array, Array]:
        """By trial, at each unit's best estimate: the predictor, and its slopes by coefficient and by z."""
        mixed = self.mixed
        *jet, _ = np.broadcast_arrays(
            *mixed.likelihood.jets(mixed.theta_at(mixed.units.mode), 1)[0], mixed.unit
        )
        by_z = mixed.root.T @ np.array(jet[1:])[mixed.vary]
        return (
            jet[0][self.place],
            mixed.likelihood.by_term(jet[1:])[:, self.place],
            by_z[:, self.place],
        )

    @cached_property
    def predicted(self) -> Array:
        """Each trial's recall probability given the participant's other trials, one Newton step from the fit."""
        (eta, _, by_z), link, correct = self.at_modes, self.model.link, self.table.correct
        variance = np.einsum(
            "jt,tjk,kt->t", by_z, self.mixed.units.uncertainty[self.mixed.unit[self.place]], by_z
        )
        _, score, weight = link.terms(eta, correct, 1 - correct)
        variance = variance / (1 - variance * weight).clip(0.05)
        points, weights = hermegauss(5)
        return (
            weights
            @ link.recall(eta - variance * score + np.outer(points, np.sqrt(variance)))
            / weights.sum()
        )

    @cached_property
    def common_recall(self) -> tuple[Array, Array]:
        """Each condition's recall, had its median participant met the whole study's trials, and the gradient."""
        theta = list(self.mixed.x[self.slots.T])
        if self.model.uses_outcomes:
            average = recall_over_outcomes(self.model, theta, self.table)
        else:
            weight = np.bincount(self.place) / len(self.place)
            average = (
                recall_jet(
                    self.model,
                    self.mixed.likelihood.jets([x[:, None] for x in theta], 1)[0],
                    weight,
                )
                @ weight
            )
        gradient = np.zeros((len(self.slots), len(self.mixed.x)))
        np.put_along_axis(gradient, self.slots, average[1:].T, 1)
        return average[0], gradient
