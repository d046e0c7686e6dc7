"""The two links from a predictor to recall: the only derivatives written by hand."""

from typing import Any

import numpy as np
import sympy as sp

from rbitlab.aliases import Array


class survival(sp.Function):
    """Recall is exp(-hazard). The predictor, `eta`, is the log of the hazard.

    Parameters
    ----------
    hazard : sympy.Expr
        A positive expression in Params and the history's symbols.

    Examples
    --------
    >>> from rbitlab.memory.symbols import dt
    >>> survival(dt / 60).written_out()
    exp(-dt/60)
    """

    def predictor(self) -> sp.Expr:
        """The expression that a formula computes."""
        return sp.log(self.args[0])

    def written_out(self) -> sp.Expr:
        """The recall probability in ordinary functions."""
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
        """The recall probability at the predictor `eta`."""
        return np.exp(-np.exp(np.minimum(eta, 100)))

    @staticmethod
    def inverse(recall: Array) -> Array:
        """The predictor that gives this recall."""
        return np.log(-np.log(recall))

    @classmethod
    def slope(cls, eta: Array) -> Array:
        """The derivative of recall by the predictor."""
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
        of_hits = hits * hazard  # minus their log-likelihood, and its every derivative too
        loglik = misses * np.log(failure)
        score = misses * ratio
        # In place, so that the arrays of a batch stay in the processor's cache.
        ratio += hazard
        ratio -= 1
        curvature = score * ratio
        curvature += of_hits
        loglik -= of_hits
        score -= of_hits
        return loglik, score, curvature


class logistic(sp.Function):
    """Recall is 1 / (1 + exp(-predictor)). The methods mean what `survival`'s do.

    Parameters
    ----------
    predictor : sympy.Expr
        The log odds of recall, in Params and the history's symbols.

    Examples
    --------
    >>> from rbitlab.memory.symbols import k
    >>> logistic(k).written_out()
    1/(1 + exp(-k))
    """

    def predictor(self) -> sp.Expr:
        """The expression that a formula computes."""
        return self.args[0]

    def written_out(self) -> sp.Expr:
        """The recall probability in ordinary functions."""
        return 1 / (1 + sp.exp(-self.args[0]))

    @classmethod
    def take(cls, index: Any, shape: tuple[int, ...]) -> type:
        """The link on some of the trials. Only guessing can differ between them."""
        return cls

    @staticmethod
    def recall(eta: Array) -> Array:
        """The recall probability at the predictor `eta`."""
        # SciPy's expit is the same function, but takes twice as long on large arrays.
        return 1 / (1 + np.exp(np.minimum(-eta, 700)))

    @staticmethod
    def inverse(recall: Array) -> Array:
        """The predictor that gives this recall."""
        return np.log(recall) - np.log1p(-recall)

    @staticmethod
    def slope(eta: Array) -> Array:
        """The derivative of recall by the predictor."""
        odds = np.exp(-np.abs(eta))
        return odds / (1 + odds) ** 2

    @classmethod
    def weight(cls, eta: Array) -> tuple[Array, Array]:
        return cls.slope(eta), -np.tanh(eta / 2)

    @staticmethod
    def terms(eta: Array, hits: Array, misses: Array) -> tuple[Array, Array, Array]:
        # Everything follows from the odds of the rarer outcome, which cannot overflow.
        trials = hits + misses
        size = np.abs(eta)
        odds = np.exp(-size)
        likelier = 1 / (1 + odds)
        loglik = (hits - misses) / 2 * eta - trials * (size / 2 + np.log1p(odds))
        recall = 0.5 + np.copysign(likelier - 0.5, eta)
        return loglik, hits - trials * recall, trials * odds * likelier**2
