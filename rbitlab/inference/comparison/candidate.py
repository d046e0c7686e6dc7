"""A fitted model as one of the rivals: how well it predicts what it was not fitted to."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from scipy.sparse import csc_array

from rbitlab.aliases import Array
from rbitlab.inference.crossed import ITEMS, PEOPLE, Crossed
from rbitlab.inference.mixed.nonlinear import Mixed
from rbitlab.memory.model import Model
from rbitlab.study.trials import Table

FEW_PARTICIPANTS = 3  # fewer than this cannot be held out in turn, so their items are
_HOPELESS = -1e12


@dataclass(frozen=True, eq=False)
class Candidate:
    fit: Crossed

    @property
    def model(self) -> Model:
        return self.fit.model

    @property
    def mixed(self) -> Mixed:
        return self.fit.mixed

    @property
    def table(self) -> Table:
        return self.fit.setting.table

    @property
    def held_out_factor(self) -> int:
        enough = len(self.table.codes("participant")[1]) >= FEW_PARTICIPANTS
        return PEOPLE if enough else ITEMS

    @cached_property
    def held_out(self) -> Array:
        """Each participant's log-likelihood under a fit to the others, to first order.

        That is their marginal log-likelihood under this fit, less what they gain from having
        taken part in the estimates of the items and of the coefficients.
        """
        mixed, factor = self.mixed, self.held_out_factor
        own = mixed.solution.factors[factor]
        shrinkage = own.conditional @ own.precision
        marginal = (
            np.bincount(mixed.factors[factor].level, mixed.trial_logliks)
            - mixed.penalties(factor)
            + np.linalg.slogdet(shrinkage)[1] / 2
        )
        held_out = marginal - self._gain_from_other_factor() - self._gain_from_coefficients()
        return np.nan_to_num(held_out, nan=_HOPELESS, neginf=_HOPELESS, posinf=_HOPELESS)

    def _gain_from_other_factor(self) -> Array:
        """A trace with leverage h and standardized score s gains (s² / (1 - h) - ln(1 - h)) / 2."""
        mixed, factor = self.mixed, self.held_out_factor
        blocks = [posterior.conditional for posterior in mixed.solution.factors]
        blocks[factor] = np.zeros_like(blocks[factor])
        variance = mixed.layout.predictor_variance(mixed.point.random, blocks)
        starts = np.flatnonzero(np.diff(self.table.traces.trace[self.table.tests], prepend=-1))
        leverage = np.add.reduceat(mixed.terms.weight * variance, starts).clip(max=0.95)
        score = np.add.reduceat(mixed.terms.score * np.sqrt(variance), starts)
        gain = (score**2 / (1 - leverage) - np.log1p(-leverage)) / 2
        return np.bincount(mixed.factors[factor].level[starts], gain)

    def _gain_from_coefficients(self) -> Array:
        """A participant with score s gains s' I⁻¹ s, as in Takeuchi's information criterion."""
        mixed, factor = self.mixed, self.held_out_factor
        level = mixed.factors[factor].level
        border = mixed.layout.by_level(mixed.equations.random_by_fixed[:, :-1])[factor]
        absorbed = mixed.solution.factors[factor].conditional @ border
        information = (
            mixed.equations.fixed[:, :-1]
            - np.tensordot(border, absorbed, ((0, 1), (0, 1)))
            + np.diag(mixed.likelihood.width**-2.0)
        )
        membership = csc_array((np.ones(len(level)), level, np.arange(len(level) + 1)))
        _, sums = mixed.point.fixed.products(mixed.terms.score, mixed.terms.score, membership)
        scores = sums[:, :-1].T
        # Without a participant, the information is less by their share of it.
        leverage = min(len(scores) / scores.shape[1], 0.5)
        return np.sum(scores * np.linalg.solve(information, scores), axis=0) / (1 - leverage)

    @property
    def log_loss(self) -> float:
        return -self.held_out.sum() / len(self.table.tests)

    @cached_property
    def predicted(self) -> Array:
        """Each trial's recall given all the other trials, one Newton step from the fit."""
        mixed = self.mixed
        variance = mixed.variance / (1 - mixed.variance * mixed.terms.weight).clip(0.05)
        nodes, weights = hermegauss(5)
        eta = mixed.point.eta - variance * mixed.terms.score + np.outer(nodes, np.sqrt(variance))
        return weights @ mixed.likelihood.outcomes.link.recall(eta) / weights.sum()
