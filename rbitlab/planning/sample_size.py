"""Power: how often each analysis would find a difference, and how many participants that takes."""

from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc, ndtr, ndtri, stdtr

from rbitlab.aliases import Array, Params, Progress, Rng
from rbitlab.errors import require
from rbitlab.inference.comparison.contrasts import difference_p
from rbitlab.inference.comparison.verdict import ALPHA
from rbitlab.inference.newton import solve
from rbitlab.inference.results import critical_value
from rbitlab.memory.model import Model
from rbitlab.planning.plan import percent
from rbitlab.planning.scores import Scorer, Scores, two_techniques, variances_of
from rbitlab.study.schedule import Schedule, require_count
from rbitlab.text import Printable

METHODS = ("compare", "overall t-test", "Fisher", "Stouffer")
SIZES = (3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512, 768, 1024)
MAX_TESTS = 20_000
_BATCH = 500  # studies, drawn from one pool of simulated participants


def _moments(scores: Array, shape: int) -> Array:
    """What has to be summed over participants: scores, their squares, and products of the last `shape`."""
    products = scores[..., -shape:, None] * scores[..., None, -shape:]
    return np.concatenate([scores, scores**2, products.reshape(*scores.shape[:-1], -1)], -1)


def _group_sums(pool: Array, sizes: Array, rng: np.random.Generator) -> Iterator[Array]:
    """For each size, sums over random groups of rows, built quickly from sums of 1, 2, 4... rows."""
    doubled = [pool]
    for size in sizes.tolist():
        while len(doubled) < size.bit_length():
            doubled.append(doubled[-1] + rng.permutation(doubled[-1]))
        yield sum(
            sums[rng.integers(len(pool), size=_BATCH)]
            for bit, sums in enumerate(doubled)
            if size >> bit & 1
        )  # type: ignore[misc]


def _classic_p(t: Array, df: Array, tested: Array) -> list[Array]:
    """The overall t-test, Fisher's method and Stouffer's, from [study, each block and then overall]."""
    tail = stdtr(df, -np.abs(t)).clip(1e-300)
    overall = np.where(tested[:, -1], 2 * tail[:, -1], np.nan)
    t, tail, tested = t[:, :-1], tail[:, :-1], tested[:, :-1]
    blocks = np.where(tested.any(1), tested.sum(1), np.nan)
    fisher = chdtrc(2 * blocks, -2 * (np.log(2 * tail) * tested).sum(1))
    z = (np.sign(t) * ndtri(tail) * tested).sum(1) / np.sqrt(blocks)
    return [overall, fisher, 2 * ndtr(-np.abs(z))]


def _p_values(sums: Array, size: int, shape: int) -> Array:
    """[method, study], NaN where no test is possible, from sums [study, sample, moment].

    The samples are two groups (Welch's test), or one of differences (the paired test).
    """
    columns = (sums.shape[-1] - shape**2) // 2
    mean, square, product = np.split(sums / size, [columns, 2 * columns], -1)
    variance = (square - mean**2).clip(0) / (size - 1) + 1e-14
    gap = mean[:, 0] - mean[:, 1:].sum(1)
    t, df = gap / np.sqrt(variance.sum(1)), (size - 1) * variance.sum(1) ** 2 / (variance**2).sum(1)
    # Where everyone scores alike there is no t-test, so that block is left out.
    tested = (variance.sum(1) > 1e-12) | (np.abs(gap) > 1e-9)
    level = columns - shape - 1  # recall rates come before this column, and parameters after it

    own = mean[..., -shape:]
    covariance = (product.reshape(*own.shape, shape) - own[..., None] * own[..., None, :]).sum(
        1
    ) / (size - 1)
    ridge = 1e-9 * variance.sum(1)[:, -shape:, None] * np.eye(shape)
    hotelling = np.vecdot(gap[:, -shape:], solve(covariance + ridge, gap[:, -shape:]))
    modelled = difference_p(t[:, level], hotelling, shape, df[:, level])
    return np.array([modelled, *_classic_p(t[:, :level], df[:, :level], tested[:, :level])])


def _tally(
    first: Scores, others: list[Scores], within: bool, sizes: Array, rng: np.random.Generator
) -> Array:
    """[size, method, measure] for a batch of studies: power, false positives, failures and the mean p-value.

    `others` are the second technique's scores, and then those of a second one that equals the first.
    """
    shape, one, tallies = first.shape.shape[1], np.hstack(first), []
    for other in others:
        samples = [one - np.hstack(other)] if within else [one, np.hstack(other)]
        moments = _moments(np.stack(samples, 1), shape).reshape(len(one), -1)
        pool, p = np.hstack([first.overall, other.overall, moments]), []
        for size, sums in zip(sizes, _group_sums(pool, sizes, rng), strict=True):
            p.append(_p_values(sums[:, 2:].reshape(_BATCH, len(samples), -1), size, shape))
            # With all of a technique's answers right, or all wrong, its likelihood has no maximum.
            p[-1][0, np.isin(sums[:, :2], [0, size]).any(1)] = np.nan
        tallies.append(np.array(p))
    real, null = tallies
    return np.stack(
        [real < ALPHA, null < ALPHA, np.isnan(real), np.nan_to_num(real, nan=1)], -1
    ).mean(2)


@dataclass(frozen=True, eq=False, repr=False)
class Power(Printable):
    """Sample sizes count the participants who use each technique. A failed fit counts as finding nothing."""

    sizes: Array
    batches: Array  # [batch, size, method, measure]
    target: float
    within: bool
    given: int | None

    @property
    def runs(self) -> int:
        return len(self.batches) * _BATCH

    @cached_property
    def _shares(self) -> dict[str, Array]:
        """[size, method]. Each batch has its own people, so their scatter holds all Monte Carlo error."""
        (power, false, failed, mean_p), count = (
            np.moveaxis(self.batches.mean(0), -1, 0),
            len(self.batches),
        )
        binomial = np.sqrt(power * (1 - power) / self.runs) + 1 / self.runs
        reach = critical_value(0.95) * np.maximum(
            self.batches[..., 0].std(0, ddof=1) / np.sqrt(count), binomial
        )
        low, high = (power - reach).clip(0), (power + reach).clip(max=1)
        rates = {"false_positives": false, "failed": failed, "mean_p": mean_p}
        return {"power": power, "low": low, "high": high} | rates

    def _at(self, participants: Array) -> dict[str, Array]:
        """[participants, method]. A share's probit is nearly linear in the root of the sample size."""
        roots = np.sqrt(participants), np.sqrt(self.sizes)
        return {
            name: ndtr(
                [np.interp(*roots, ndtri(own.clip(1e-9, 1 - 1e-9))) for own in shares.T]
            ).T.round(6)
            for name, shares in self._shares.items()
        }

    @cached_property
    def needed(self) -> dict[str, int | None]:
        """By method, the fewest participants from which power stays at `target`; None if no size does."""
        every = np.arange(self.sizes[0], self.sizes[-1] + 1)
        enough = np.minimum.accumulate(self._at(every)["power"][::-1] >= self.target)[::-1]
        return {
            name: int(every[own][0]) if own.any() else None
            for name, own in zip(METHODS, enough.T, strict=True)
        }

    def takes(self, method: str) -> str:
        return f"{self.needed[method]:,}" if self.needed[method] else f"over {self.sizes[-1]:,}"

    @property
    def participants(self) -> int:
        return self.given or self.needed["compare"] or int(self.sizes[-1])

    @property
    def power(self) -> float:
        """Of `compare`, with `participants`."""
        return float(self.summary()["power"]["compare"])

    @cached_property
    def curve(self) -> pd.DataFrame:
        index = pd.MultiIndex.from_product([METHODS, self.sizes], names=["method", "participants"])
        return pd.DataFrame(
            {name: shares.T.ravel() for name, shares in self._shares.items()}, index
        )

    def summary(self, participants: int | None = None) -> pd.DataFrame:
        """By method: the participants `needed`, and then the shares of studies with `participants`."""
        participants = participants or self.participants
        require_count("participants", participants, self.sizes[0], self.sizes[-1])
        shares = {name: values[0] for name, values in self._at(np.array([participants])).items()}
        needed = pd.array(list(self.needed.values()), "Int64")
        return pd.DataFrame({"needed": needed, **shares}, pd.Index(METHODS, name="method"))

    def headline(self) -> str:
        who = "who each use both techniques" if self.within else "for each technique"
        row = self.summary().loc["compare"]
        return (
            f"With {self.participants:,} participants {who}, compare has {percent(row.power)} power "
            f"(Monte Carlo interval {row.low:.1%} to {row.high:.1%}, from {self.runs:,} simulated studies). "
            f"{self.target:.0%} power takes {self.takes('compare')}."
        )

    def notes(self) -> list[str]:
        return [
            f"{name} finds a difference between identical techniques in {share:.0%} of studies, not "
            f"{ALPHA:.0%}, so its power is overstated."
            for name, share in self.summary()["false_positives"].items()
            if share > ALPHA + 0.01 + 2 * np.sqrt(ALPHA / self.runs)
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
    runs: int = 5000,
    sizes: tuple[int, ...] = SIZES,
    rng: Rng = None,
    progress: Progress = None,
) -> Iterator[Power]:
    """`power`, as ever more exact results."""
    require(
        isinstance(schedule, Schedule), "Power needs a Schedule, such as rb.Schedule.blocks makes."
    )
    require(
        schedule.tests <= MAX_TESTS,
        f"The limit is {MAX_TESTS:,} tests a participant. Use fewer items.",
    )
    require(
        0 < target < 1 and 0 <= correlation <= 1, "target and correlation must lie between 0 and 1."
    )
    require_count("runs", runs, 2 * _BATCH, 1_000_000)
    wanted = [*sizes] if participants is None else [*sizes, participants]
    require(wanted, "Give participants, or some sizes to try.")
    for size in wanted:
        require_count("participants", size, SIZES[0], 100_000)
    rng, grid = np.random.default_rng(rng), np.unique(wanted)
    techniques, variances = two_techniques(model, params, versus), variances_of(model, spread)
    scorer, alike, batches = (
        Scorer(model, schedule, techniques, variances),
        correlation * within,
        [],
    )
    pairs = int(np.clip(100_000 // schedule.tests, 100, _BATCH))
    for done in range(count := -(-runs // _BATCH)):
        if progress:
            progress(done / count)
        one, fresh = rng.standard_normal((2, pairs, len(variances))) * np.sqrt(variances)
        people = np.r_[one, alike * one + np.sqrt(1 - alike**2) * fresh]
        # Both techniques get the same people and luck, so that the pool's own difference is nearly exact.
        luck = rng.random((2 * pairs, schedule.tests))
        first, second = scorer(people, luck)
        partners = [
            Scores(*(np.roll(part, pairs, 0) for part in scores)) for scores in (second, first)
        ]
        batches.append(_tally(first, partners, within, grid, rng))
        if done:
            yield Power(grid, np.array(batches), target, within, participants)


def power(
    model: Model,
    params: Params,
    versus: Params,
    schedule: Schedule,
    participants: int | None = None,
    **options: Any,
) -> Power:
    """How often a study tells `params` from `versus`, which need name only the parameters that differ.

    Without `participants` (for each technique), it solves for the number that gives `target=0.8`. `spread`
    is the SD between people on the fitting scale. With `within=True` everyone uses both techniques, and their
    two departures from the population have `correlation=0.5`. It also takes `runs`, the `sizes`
    to try, `rng` and `progress`.
    """
    return deque(refine_power(model, params, versus, schedule, participants, **options), 1)[0]
