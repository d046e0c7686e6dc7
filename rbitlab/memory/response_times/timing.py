"""How response times are distributed and observed: what `Model.with_rt` adds to a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf, log

import numpy as np

from rbitlab.aliases import Array, Theta
from rbitlab.memory.response_times.families import Family


@dataclass(frozen=True, eq=False)
class Timing:
    """The arguments of `Model.with_rt`. Without a deadline, `deadline` is infinite.

    The methods take the `values` of the model's expressions: the predictor of recall, then the
    location and the shape of the time.
    """

    family: Family
    deadline: float
    failures: bool
    accuracy: bool

    @property
    def has_deadline(self) -> bool:
        return self.deadline < inf

    @property
    def observes(self) -> str:
        """The measures, in words."""
        answers = "all answers" if self.failures else "correct answers"
        words = f"response times of {answers}"
        if self.accuracy:
            words = f"accuracy and {words}"
        if self.has_deadline:
            words += f" up to {self.deadline:g} s"
        return words

    def share_in_time(self, values: Sequence[Array]) -> Array:
        """The probability of answering before the deadline."""
        _, location, shape = values
        with np.errstate(all="ignore"):
            return np.exp(self.family.below(log(self.deadline), location, shape))

    def recall_in_time(self, recall: Array, values: Sequence[Array]) -> Array:
        """The probability of a correct answer before the deadline; NaN for times alone."""
        if not self.accuracy:
            return np.full_like(recall, np.nan)
        return recall * self.share_in_time(values) if self.has_deadline else recall

    def mean_time(self, theta: Theta, values: Sequence[Array], timeouts: bool) -> Array:
        """The mean of the times that beat the deadline, or with `timeouts` of all, capped at it."""
        _, location, shape = values
        scatter = self.family.scatter.to_natural(theta[-1])
        (offset,) = self.family.offset_at(scatter)
        mean = np.exp(location - offset)
        if not self.has_deadline:
            return mean
        share = self.share_in_time(values)
        with np.errstate(all="ignore"):
            early = mean * self.family.mean_below(log(self.deadline), location, shape)
            mean = early + (1 - share) * self.deadline if timeouts else early / share
            return np.fmin(mean, self.deadline)

    def draw(self, values: Sequence[Array], rng: np.random.Generator) -> Array:
        """Random response times, which stop at the deadline."""
        location, shape = np.broadcast_arrays(*values[1:])
        with np.errstate(all="ignore"):
            return np.minimum(np.exp(location + self.family.noise(rng, shape)), self.deadline)
