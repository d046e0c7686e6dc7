"""Guessing: a floor under the chance of a correct answer."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rbitlab.aliases import Array
from rbitlab.errors import require


def checked_chance(chance: Any) -> Any:
    """The chance of a right guess as a float, or as an array of them."""
    values = np.asarray(chance)
    require(
        values.dtype.kind in "iuf" and ((values >= 0) & (values < 1)).all(),
        "chance is the probability of a right guess, from 0 up to but not including 1. "
        "Give 0.25 for four choices.",
    )
    return values.astype(float) if values.ndim else float(values)


@dataclass(frozen=True, eq=False)
class Guessing:
    """A link under which whoever does not recall the answer guesses it with probability `chance`.

    It has the methods of the `link` that it wraps. `chance` is one number, or one for each trial.
    """

    link: Any
    chance: Any

    def take(self, index: Any, shape: tuple[int, ...]) -> "Guessing":
        """The link on the trials at `index`, out of an array of trials of this `shape`."""
        if not np.ndim(self.chance):
            return self
        return Guessing(self.link, np.broadcast_to(self.chance, shape)[index])

    def recall(self, eta: Array) -> Array:
        return self.chance + (1 - self.chance) * self.link.recall(eta)

    def inverse(self, recall: Array) -> Array:
        """A rate at or under the chance has no predictor, so it counts as just above it."""
        remembered = (recall - self.chance) / (1 - self.chance)
        return self.link.inverse(np.maximum(remembered, 0.01 * recall))

    def slope(self, eta: Array) -> Array:
        return (1 - self.chance) * self.link.slope(eta)

    def _remembered_share(self, eta: Array) -> tuple[Array, Array]:
        """The share of correct answers that were not guesses, and the chance of a correct one."""
        remembered = (1 - self.chance) * self.link.recall(eta) + 1e-300
        correct = self.chance + remembered
        return remembered / correct, correct

    def weight(self, eta: Array) -> tuple[Array, Array]:
        share, _ = self._remembered_share(eta)
        weight, log_slope = self.link.weight(eta)
        _, score_of_a_hit, _ = self.link.terms(eta, 1, 0)
        return share * weight, log_slope + (1 - share) * score_of_a_hit

    def terms(self, eta: Array, hits: Array, misses: Array) -> tuple[Array, Array, Array]:
        """The curvature is the expected one, as the observed one is negative at a right guess."""
        share, correct = self._remembered_share(eta)
        log_miss, _, _ = self.link.terms(eta, 0, 1)
        _, score, _ = self.link.terms(eta, hits * share, misses)
        loglik = hits * np.log(correct) + misses * (log_miss + np.log1p(-self.chance))
        return loglik, score, (hits + misses) * share * self.link.weight(eta)[0]
