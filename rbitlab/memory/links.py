"""The two links from a predictor to a recall probability: the only derivatives written by hand."""

from typing import Any

import numpy as np
import sympy as sp

from rbitlab.aliases import Array


class survival(sp.Function):
    """Recall is exp(-hazard). The predictor is the log hazard, so a larger one means more forgetting."""

    def predictor(self) -> sp.Expr:
        return sp.log(self.args[0])

    def written_out(self) -> sp.Expr:
        return sp.exp(-self.args[0])

    @staticmethod
    def _parts(eta: Array) -> tuple[Array, Array, Array]:
        """The hazard u, the chance of failure, and u / (exp(u) - 1)."""
        hazard = np.exp(np.clip(eta, -300, 100))
        failure = -np.expm1(-hazard)
        return hazard, failure, hazard / failure - hazard

    @classmethod
    def take(cls, index: Any, shape: tuple[int, ...]) -> type:
        """The link on some of the trials. Only guessing can differ between them."""
        return cls

    @staticmethod
    def recall(eta: Array) -> Array:
        return np.exp(-np.exp(np.minimum(eta, 100)))

    @staticmethod
    def inverse(recall: Array) -> Array:
        return np.log(-np.log(recall))

    @classmethod
    def slope(cls, eta: Array) -> Array:
        hazard = cls._parts(eta)[0]
        return -hazard * np.exp(-hazard)

    @classmethod
    def weight(cls, eta: Array) -> tuple[Array, Array]:
        """One trial's expected information about the predictor, and the derivative of its log."""
        hazard, _, ratio = cls._parts(eta)
        return hazard * ratio, 2 - hazard - ratio

    @classmethod
    def terms(cls, eta: Array, hits: Array, misses: Array) -> tuple[Array, Array, Array]:
        """The log-likelihood of the counts, its derivative, and minus its second derivative."""
        hazard, failure, ratio = cls._parts(eta)
        lost, score, loglik = hits * hazard, misses * ratio, misses * np.log(failure)
        # In place, so that the arrays of a batch stay in the processor's cache.
        ratio += hazard
        ratio -= 1
        curvature = score * ratio
        curvature += lost
        loglik -= lost
        score -= lost
        return loglik, score, curvature


class logistic(sp.Function):
    """Recall is 1 / (1 + exp(-predictor)). The methods mean what `survival`'s do."""

    def predictor(self) -> sp.Expr:
        return self.args[0]

    def written_out(self) -> sp.Expr:
        return 1 / (1 + sp.exp(-self.args[0]))

    @classmethod
    def take(cls, index: Any, shape: tuple[int, ...]) -> type:
        """The link on some of the trials. Only guessing can differ between them."""
        return cls

    @staticmethod
    def recall(eta: Array) -> Array:
        return 1 / (1 + np.exp(np.minimum(-eta, 700)))

    @staticmethod
    def inverse(recall: Array) -> Array:
        return np.log(recall) - np.log1p(-recall)

    @staticmethod
    def slope(eta: Array) -> Array:
        odds = np.exp(-np.abs(eta))
        return odds / (1 + odds) ** 2

    @classmethod
    def weight(cls, eta: Array) -> tuple[Array, Array]:
        return cls.slope(eta), -np.tanh(eta / 2)

    @staticmethod
    def terms(eta: Array, hits: Array, misses: Array) -> tuple[Array, Array, Array]:
        # Everything follows from the odds of the rarer outcome, which cannot overflow.
        size, trials = np.abs(eta), hits + misses
        odds = np.exp(-size)
        likelier = 1 / (1 + odds)
        loglik = (hits - misses) / 2 * eta - trials * (size / 2 + np.log1p(odds))
        recall = 0.5 + np.copysign(likelier - 0.5, eta)
        return loglik, hits - trials * recall, trials * odds * likelier**2
