"""Independent random tests: the design on which Gori et al. validate their estimates."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rbitlab.aliases import Array
from rbitlab.memory.history import MIN_DELAY, History, Traces


@dataclass(frozen=True)
class IidSchedule:
    """A recipe for random schedules: see `Schedule.iid`. No real participant could follow one."""

    tests: int
    max_k: int
    max_delay: float
    study_time: float

    @property
    def duration(self) -> float:
        """The longest that an item's trials can take, in seconds."""
        return self.study_time + self.max_delay

    def draw(self, copies: int, rng: np.random.Generator) -> "DrawnHistory":
        """The tests of that many participants, as [participant, test]."""
        shape = (copies, self.tests)
        k = rng.integers(self.max_k + 1, size=shape)
        delay = self.max_delay * rng.random(shape)
        return DrawnHistory(k, delay, self.study_time, seed=int(rng.integers(2**62)))

    def grid(self, delays: int = 2000) -> tuple["DrawnHistory", Array]:
        """Trials and weights that stand for the whole distribution.

        The delays are the cubes of an even grid, as recall changes fastest at the short ones.
        """
        middles = (np.arange(delays) + 0.5) / delays
        k, root = (x.ravel() for x in np.meshgrid(np.arange(self.max_k + 1), middles))
        history = DrawnHistory(k, self.max_delay * root**3, self.study_time, seed=0)
        return history, root**2 / (root**2).sum()


class DrawnHistory(History):
    """Independent tests. Their exposures are laid out only for a model that sums over them."""

    def __init__(self, k: Array, delay: Array, study_time: float, seed: int) -> None:
        self.k = k
        self.delay = np.maximum(delay, MIN_DELAY)
        self.study_time = study_time
        self.seed = seed
        self.shape = k.shape

    def feature(self, name: str) -> Array:
        if name == "dt":
            return self.delay
        if name == "k":
            return self.k.astype(float)
        return np.zeros(self.shape)  # no test has an earlier success or failure

    def take(self, index: Array | slice) -> History:
        if self.study_time:
            return super().take(index)
        return DrawnHistory(self.k[index], self.delay[index], 0, self.seed)

    @cached_property
    def rows(self) -> Array:  # type: ignore[override]
        return np.cumsum(self.k + 2).reshape(self.shape) - 1

    @cached_property
    def traces(self) -> Traces:  # type: ignore[override]
        tests = self.rows.ravel()
        trace = np.repeat(np.arange(len(tests)), self.k.ravel() + 2)
        share = np.random.default_rng(self.seed).random(len(trace))
        share[tests] = 1 - 1e-9  # an item's test comes last
        time = self.study_time * _sorted_within(trace, share)
        time[tests] = time[tests - 1] + self.delay.ravel()
        outcome = np.full(len(trace), np.nan)
        outcome[tests] = 1
        return Traces(trace, time, outcome, np.ones(len(trace), bool), trace // self.shape[-1])


def _sorted_within(group: Array, share: Array) -> Array:
    """Numbers in [0, 1), sorted within ascending groups. One sort is much quicker than lexsort."""
    return np.sort(group + share) - group
