"""Studies of every size, drawn from a pool of participants, and each analysis's p-value."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, ndtr, ndtri, stdtr

from rbitlab.aliases import Array
from rbitlab.planning.design import Design
from rbitlab.planning.simulated_studies import Rates

METHODS = ("compare", "overall t-test", "Fisher", "Stouffer")
BATCH = 500  # studies, drawn from one pool of simulated participants


class Studies(NamedTuple):
    """A batch of studies of each size."""

    p_values: Array  # [size, method, pair, study], and NaN where no test is possible
    gaps: Array  # [size, pair, study]: the first technique's observed lead in recall


def _sums_of_random_groups(pool: Array, sizes: Array, rng: np.random.Generator) -> Iterator[Array]:
    """For each size, `BATCH` sums of that many random rows of `pool`.

    A group of 13 is put together from ready sums of 8, 4 and 1 rows. So a study of a thousand
    participants costs ten additions instead of a thousand.
    """
    ready = {1: pool}
    for size in sizes.tolist():
        while 2 * max(ready) <= size:
            half = ready[max(ready)]
            ready[2 * max(ready)] = half + rng.permutation(half)
        total = np.zeros((BATCH, *pool.shape[1:]))
        missing = size
        for rows in reversed(ready):
            if rows <= missing:
                total += ready[rows][rng.integers(len(pool), size=BATCH)]
                missing -= rows
        yield total


class _Gaps(NamedTuple):
    """Between participants' rates, as arrays [study, each block and then overall]."""

    gap: Array
    variance: Array  # of the gap
    welch_df: Array

    @classmethod
    def of(cls, mean: Array, mean_square: Array, size: int) -> "_Gaps":
        """From moments [study, sample, rate]. The samples are two groups, or one of differences."""
        variance = (mean_square - mean**2).clip(0) / (size - 1) + 1e-14  # of a sample's mean
        gap = mean[:, 0] - mean[:, 1] if mean.shape[1] == 2 else mean[:, 0]
        of_gap = variance.sum(1)
        return cls(gap, of_gap, (size - 1) * of_gap**2 / (variance**2).sum(1))

    @property
    def possible(self) -> Array:
        """Where everyone scores alike, there is no test."""
        return (self.variance > 1e-12) | (np.abs(self.gap) > 1e-9)


def _classic_p_values(gaps: _Gaps) -> list[Array]:
    """Welch's test of the overall rates, then Fisher's and Stouffer's sums of the blocks' tests."""
    t, possible = gaps.gap / np.sqrt(gaps.variance), gaps.possible
    tail = stdtr(gaps.welch_df, -np.abs(t)).clip(1e-300)
    overall = np.where(possible[:, -1], 2 * tail[:, -1], np.nan)

    t, tail, possible = t[:, :-1], tail[:, :-1], possible[:, :-1]
    blocks = np.where(possible.any(1), possible.sum(1), np.nan)
    fisher = chdtrc(2 * blocks, -2 * np.log(2 * tail).sum(1, where=possible))
    z = (np.sign(t) * ndtri(tail)).sum(1, where=possible) / np.sqrt(blocks)
    return [overall, fisher, 2 * ndtr(-np.abs(z))]


def _crossed_p_value(
    gaps: _Gaps,
    residual: Array,
    item_variance: float,
    size: int,
    design: Design,
    rng: np.random.Generator,
) -> Array:
    """The test of `compare`, with participants and items as crossed random effects.

    In a balanced study its variance components follow from three mean squares, none of which may
    be below the residual one, and the degrees of freedom are Satterthwaite's. Here each is scaled
    to its share in the variance of the gap. `item_variance` is that of an item's own gap.
    """
    gap, by_people = gaps.gap[:, -1], gaps.variance[:, -1]
    # Within participants, allowing for the order takes one for each later turn.
    people_df = max(size - design.techniques, 1) if design.within else 2 * (size - 1)
    variance, df = by_people, np.full(BATCH, people_df)
    if design.items > 1:
        item_df = design.item_sets * (design.items - 1)
        residual_df = 2 * (size - 1) * (design.items - 1)
        noise = 2 * residual / (size * design.items) + 1e-14
        expected = noise + item_variance / (design.item_sets * design.items)
        by_items = np.maximum(expected * rng.chisquare(item_df, BATCH) / item_df, noise)
        by_people = np.maximum(by_people, noise)
        variance = by_people + by_items - noise
        uncertainty = by_people**2 / people_df + by_items**2 / item_df + noise**2 / residual_df
        df = np.maximum(variance**2 / uncertainty, 1)
    p_value = 2 * stdtr(df, -np.abs(gap) / np.sqrt(variance))
    return np.where(gaps.possible[:, -1], p_value, np.nan)


def _studies_of_pair(
    rates: tuple[Rates, Rates],
    items_gap: Array,
    item_variance: float,
    design: Design,
    sizes: Array,
    classic: bool,
    rng: np.random.Generator,
) -> Iterator[tuple[list[Array], Array]]:
    """For each size: the p-values by method, and the gaps. `items_gap` is each study's own."""
    first, second = (each.by_block if classic else each.by_block[:, -1:] for each in rates)
    samples = np.stack([first - second] if design.within else [first, second], axis=1)
    flat = samples.reshape(len(samples), -1)
    moments = np.column_stack([flat, flat**2, (rates[0].residual + rates[1].residual) / 2])
    for size, sums in zip(sizes, _sums_of_random_groups(moments, sizes, rng), strict=True):
        means = (sums[:, :-1] / size).reshape(BATCH, 2, *samples.shape[1:])
        gaps = _Gaps.of(means[:, 0], means[:, 1], size)
        gaps = gaps._replace(gap=gaps.gap + items_gap[:, None] * gaps.possible)
        p_values = [_crossed_p_value(gaps, sums[:, -1] / size, item_variance, size, design, rng)]
        if classic:
            p_values += _classic_p_values(gaps)
        yield p_values, gaps.gap[:, -1]


def draw_studies(
    pool: list[Rates],
    item_covariance: Array,
    design: Design,
    sizes: Array,
    classic: bool,
    rng: np.random.Generator,
) -> Studies:
    """Every pair of techniques in `BATCH` studies of each size. Without `classic`, compare alone.

    Each study has its own items, which happen to suit some techniques more than others.
    """
    section = len(pool[0].residual) // design.techniques
    groups = [rates.partners(technique * section) for technique, rates in enumerate(pool)]
    of_mean = item_covariance / (design.item_sets * design.items)
    items = rng.multivariate_normal(np.zeros(len(pool)), of_mean, BATCH, method="eigh")
    seed = rng.integers(2**32)  # the pairs of one study share its participants

    p_values, gaps = [], []
    for one, other in design.pairs:
        contrast = np.eye(len(pool))[one] - np.eye(len(pool))[other]
        by_size = _studies_of_pair(
            (groups[one], groups[other]),
            items @ contrast,
            contrast @ item_covariance @ contrast,
            design,
            sizes,
            classic,
            np.random.default_rng(seed),
        )
        own_p_values, own_gaps = zip(*by_size, strict=True)
        p_values.append(own_p_values)
        gaps.append(own_gaps)
    return Studies(np.stack(p_values, axis=-2), np.stack(gaps, axis=-2))


def least_by_holm(p_values: Array) -> Array:
    """From [..., pair, study]: the least corrected p-value, which decides whether any differ."""
    return (np.fmin.reduce(p_values, axis=-2) * p_values.shape[-2]).clip(max=1)
