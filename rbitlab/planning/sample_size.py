"""Power: how often each analysis would find a difference, and how many participants it takes."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import ceil

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from rbitlab.aliases import Array, Params, Progress, Rng
from rbitlab.errors import require
from rbitlab.inference.comparison.verdict import ALPHA
from rbitlab.inference.results import critical_value
from rbitlab.memory.checks import (
    generator,
    require_count,
    require_flags,
    require_numbers,
    require_progress,
)
from rbitlab.memory.model import Model, checked_model
from rbitlab.planning.plan import percent
from rbitlab.planning.simulated_studies import BATCH, METHODS, RateSimulator, study_p_values
from rbitlab.planning.techniques import ChanceByTechnique, two_chances, two_techniques
from rbitlab.study.schedule import Schedule
from rbitlab.text import Printable

SIZES = (3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512, 768, 1024)
MAX_TESTS = 20_000
_POOL_TESTS = 100_000  # simulated for each technique's half of a batch's pool of participants


@dataclass(frozen=True, eq=False, repr=False)
class Power(Printable):
    """What `power` returns. Sample sizes count the participants who use each technique.

    A study in which no test is possible has `failed`, and counts as finding nothing.
    """

    sizes: Array
    batches: Array  # [batch, measure, size, method], with the measures of `_measures`
    target: float
    within: bool
    given: int | None

    @property
    def runs(self) -> int:
        """The number of simulated studies of each size."""
        return len(self.batches) * BATCH

    @cached_property
    def _shares(self) -> dict[str, Array]:
        """Each as [size, method]."""
        power, false_positives, failed, mean_p = self.batches.mean(0)
        # Each batch has its own people, so the batches' scatter holds all Monte Carlo error.
        scatter = self.batches[:, 0].std(0, ddof=1) / np.sqrt(len(self.batches))
        binomial = np.sqrt(power * (1 - power) / self.runs) + 1 / self.runs
        reach = critical_value(0.95) * np.maximum(scatter, binomial)
        return {
            "power": power,
            "low": (power - reach).clip(0),
            "high": (power + reach).clip(max=1),
            "false_positives": false_positives,
            "failed": failed,
            "mean_p": mean_p,
        }

    def _interpolated(self, shares: Array, participants: Array) -> Array:
        """[participants, method]. A share's probit is nearly linear in the root of the size."""
        probits = ndtri(shares.clip(1e-9, 1 - 1e-9))
        between = [np.interp(np.sqrt(participants), np.sqrt(self.sizes), own) for own in probits.T]
        return ndtr(between).T.round(6)

    @cached_property
    def needed(self) -> dict[str, int | None]:
        """By method, the fewest participants from which power stays at `target`, or None."""
        every = np.arange(self.sizes[0], self.sizes[-1] + 1)
        reaches = self._interpolated(self._shares["power"], every) >= self.target
        stays = np.logical_and.accumulate(reaches[::-1])[::-1]
        return {
            name: int(every[own][0]) if own.any() else None
            for name, own in zip(METHODS, stays.T, strict=True)
        }

    def takes(self, method: str) -> str:
        """The participants `needed` by this `method`, in words."""
        return f"{self.needed[method]:,}" if self.needed[method] else f"over {self.sizes[-1]:,}"

    @property
    def participants(self) -> int:
        """The number that was given, or else the number that `compare` needs."""
        return self.given or self.needed["compare"] or int(self.sizes[-1])

    @property
    def power(self) -> float:
        """Of `compare`, with `participants`."""
        return float(self.summary()["power"]["compare"])

    @cached_property
    def curve(self) -> pd.DataFrame:
        """The shares of `summary`, for each method and each size that was tried."""
        index = pd.MultiIndex.from_product([METHODS, self.sizes], names=["method", "participants"])
        return pd.DataFrame(
            {name: shares.T.ravel() for name, shares in self._shares.items()}, index
        )

    def summary(self, participants: int | None = None) -> pd.DataFrame:
        """A row for each analysis.

        Parameters
        ----------
        participants : int, optional
            For each technique. By default, this result's `participants`.

        Returns
        -------
        DataFrame
            The participants `needed`, and then at `participants` the `power` with its Monte Carlo
            interval, the shares of `false_positives` and of `failed` studies, and the `mean_p`.

        Examples
        --------
        >>> import rbitlab as rb
        >>> schedule = rb.Schedule.blocks(10, 5, [60])
        >>> result = rb.power(rb.EF, rb.EF.defaults, {"alpha": 0.02}, schedule, runs=1000, rng=1)
        >>> result.summary(20).index.tolist()
        ['compare', 'overall t-test', 'Fisher', 'Stouffer']
        """
        participants = participants or self.participants
        require_count("participants", participants, self.sizes[0], self.sizes[-1])
        at = np.array([participants])
        shares = {name: self._interpolated(own, at)[0] for name, own in self._shares.items()}
        needed = pd.array(list(self.needed.values()), "Int64")
        return pd.DataFrame({"needed": needed, **shares}, pd.Index(METHODS, name="method"))

    def headline(self) -> str:
        who = "who each use both techniques" if self.within else "for each technique"
        row = self.summary().loc["compare"]
        return (
            f"With {self.participants:,} participants {who}, compare has {percent(row.power)} "
            f"power (Monte Carlo interval {row.low:.1%} to {row.high:.1%}, from {self.runs:,} "
            f"simulated studies). {self.target:.0%} power takes {self.takes('compare')}."
        )

    def notes(self) -> list[str]:
        return [
            f"{name} finds a difference between identical techniques in {share:.0%} of studies, "
            f"not {ALPHA:.0%}, so its power is overstated."
            for name, share in self.summary()["false_positives"].items()
            if share > ALPHA + 0.01 + 2 * np.sqrt(ALPHA / self.runs)
        ]


def _sizes_to_try(sizes: Sequence[int], participants: int | None) -> Array:
    require(np.iterable(sizes), "Give sizes as a list of sample sizes, such as [12, 24, 48].")
    wanted = [*sizes] if participants is None else [*sizes, participants]
    require(wanted, "Give participants, or some sizes to try.")
    for size in wanted:
        require_count("participants", size, SIZES[0], 100_000)
    return np.unique(wanted)


def _measures(differing: Array, identical: Array) -> list[Array]:
    """Power, false positives, failures and the mean p-value, from p-values [..., study]."""
    return [
        (differing < ALPHA).mean(-1),
        (identical < ALPHA).mean(-1),
        np.isnan(differing).mean(-1),
        np.nan_to_num(differing, nan=1).mean(-1),
    ]


def refine_power(
    model: Model,
    params: Params,
    versus: Params,
    schedule: Schedule,
    participants: int | None = None,
    *,
    target: float = 0.8,
    spread: Mapping[str, float] | None = None,
    within: bool = False,
    correlation: float = 0.5,
    chance: ChanceByTechnique = 0.0,
    runs: int = 5000,
    sizes: Sequence[int] = SIZES,
    rng: Rng = None,
    progress: Progress = None,
) -> Iterator[Power]:
    """`power`, with its arguments, as ever more exact results."""
    techniques = two_techniques(checked_model(model), params, versus)
    require(
        isinstance(schedule, Schedule), "Power needs a Schedule, such as rb.Schedule.blocks makes."
    )
    require(
        schedule.tests <= MAX_TESTS,
        f"The limit is {MAX_TESTS:,} tests a participant. Use fewer items.",
    )
    require_numbers(target=target, correlation=correlation)
    require(
        0 < target < 1 and 0 <= correlation <= 1, "target and correlation must lie between 0 and 1."
    )
    require_flags(within=within)
    require_count("runs", runs, 2 * BATCH, 1_000_000)
    require_progress(progress)
    model.require_accuracy_alone()
    grid = _sizes_to_try(sizes, participants)
    sds = model.spread_of(spread)
    rng = generator(rng)
    simulators = [RateSimulator(checked_model(model, c), schedule) for c in two_chances(chance)]
    shared = correlation if within else 0.0
    pairs = int(np.clip(_POOL_TESTS // schedule.tests, 100, BATCH))
    count = ceil(runs / BATCH)

    batches = []
    for done in range(count):
        if progress:
            progress(done / count)
        # Each person has a partner in the other half: themselves with the other technique, or,
        # between participants, a stranger.
        one, fresh = sds * rng.standard_normal((2, pairs, len(sds)))
        people = np.concatenate([one, shared * one + np.sqrt(1 - shared**2) * fresh])
        # With common random numbers, the pool's own difference is nearly the population's.
        uniform = rng.random((2 * pairs, schedule.tests))
        first, second = (
            rates_of(theta + people, uniform)
            for rates_of, theta in zip(simulators, techniques, strict=True)
        )
        differing = study_p_values(first, np.roll(second, pairs, axis=0), within, grid, rng)
        identical = study_p_values(first, np.roll(first, pairs, axis=0), within, grid, rng)
        batches.append(_measures(differing, identical))
        if done:
            yield Power(grid, np.array(batches), target, within, participants)


def power(
    model: Model,
    params: Params,
    versus: Params,
    schedule: Schedule,
    participants: int | None = None,
    *,
    target: float = 0.8,
    spread: Mapping[str, float] | None = None,
    within: bool = False,
    correlation: float = 0.5,
    chance: ChanceByTechnique = 0.0,
    runs: int = 5000,
    sizes: Sequence[int] = SIZES,
    rng: Rng = None,
    progress: Progress = None,
) -> Power:
    """How often a study tells two techniques apart, and how many participants that takes.

    Parameters
    ----------
    model : Model
    params : dict
        The first technique's parameters by name, on the natural scale.
    versus : dict
        The second technique's. It need name only those that differ.
    schedule : Schedule
        What a participant does with each technique.
    participants : int, optional
        For each technique. By default, the number that reaches `target`.
    target : float
        The power wanted.
    spread : dict, optional
        The SD between people of each parameter that varies, on its fitting scale.
    within : bool
        Whether everyone uses both techniques.
    correlation : float
        With `within`, that of a person's two departures from the population.
    chance : float or (float, float)
        The probability of a right guess, with both techniques or with each.
    runs : int
        The studies to simulate of each size.
    sizes : list of int
        The sample sizes to try. Those between are interpolated.
    rng : int or numpy.random.Generator, optional
        A seed or a generator.
    progress : callable, optional
        Called with the share of the work that is done. It cancels the work by raising.

    Returns
    -------
    Power
        With `needed`, `participants`, `power`, `curve` and `summary()`.

    Examples
    --------
    >>> import rbitlab as rb
    >>> schedule = rb.Schedule.blocks(10, 5, [60, 120])
    >>> result = rb.power(rb.EF, rb.EF.defaults, {"alpha": 0.02}, schedule, 24, runs=1000, rng=1)
    >>> result.power > 0.8
    True
    """
    results = refine_power(
        model,
        params,
        versus,
        schedule,
        participants,
        target=target,
        spread=spread,
        within=within,
        correlation=correlation,
        chance=chance,
        runs=runs,
        sizes=sizes,
        rng=rng,
        progress=progress,
    )
    return deque(results, maxlen=1).pop()
