"""Orders of trials, and the times at which they can really be run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from rbitlab.aliases import Array
from rbitlab.errors import require
from rbitlab.text import number

Sessions = Sequence[tuple[float, float]]


def exposure_counts(items: int, exposures: int, frequencies: str) -> Array:
    """Each item's exposures. Zipf's are as 1 / rank, with the same total, but never fewer than two."""
    require(frequencies in ("uniform", "zipf"), 'frequencies must be "uniform" or "zipf".')
    counts = np.full(items, exposures if frequencies == "uniform" else 2)
    for _ in range(items * exposures - counts.sum()):
        counts[np.argmin((counts + 0.5) * np.arange(1, items + 1))] += 1
    return counts


def open_hours(duration: float | None, sessions: Sessions | None) -> Array:
    """[session, start or end]"""
    require(
        duration is not None or sessions is not None, "Give a duration in seconds, or the sessions."
    )
    require(duration is None or 0 < duration <= 1e9, "duration must be between 0 and 1e9 seconds.")
    given: list[Any] = (
        [(0, duration)] if sessions is None else list(sessions) if np.iterable(sessions) else []
    )
    require(
        given and all(np.shape(session) == (2,) for session in given),
        "Give each session as (start, length) in seconds: sessions=[(0, 1800), (86400, 1800)], say.",
    )
    hours = np.array(given, float).cumsum(1)
    require(
        (np.diff(hours.ravel(), prepend=0) >= 0).all()
        and np.diff(hours).all()
        and hours.max() <= 1e9,
        "Give sessions in order, from time 0 or later, each with a length and over before the next starts.",
    )
    hours = np.minimum(hours, hours[0, 0] + (duration or np.inf))
    return hours[hours[:, 1] > hours[:, 0]]


@dataclass(frozen=True, eq=False)
class Timetable:
    """Trials in a fixed order. A *run* is trials with no pause among them, and it stays within one session.

    Each block spreads the items evenly. For their first `early` blocks the items go in `groups`, one group
    after the other, which allows delays shorter than a pass through all of them.
    """

    counts: Array
    trial_time: float
    min_gap: float
    hours: Array
    groups: int = 1
    early: int = 0

    @cached_property
    def order(self) -> tuple[Array, Array, Array]:
        """Each trial's item, block and run."""
        counts, items = self.counts, len(self.counts)
        item = np.repeat(np.arange(items), counts)
        turn = np.concatenate([np.arange(count) for count in counts])
        place = (turn + (item + 0.5) / items) / counts[item] * counts.mean()
        block = place.astype(int)
        group = np.where(block < self.early, item * self.groups // items, self.groups)
        order = np.lexsort((place, group))
        run = np.unique(group * len(item) + block, return_inverse=True)[1]
        return item[order], block[order], run[order]

    @cached_property
    def packed(self) -> Array:
        """The times with no pause but what `min_gap` demands. Adding pauses cannot break either limit."""
        times, latest = [-self.trial_time], [-np.inf] * len(self.counts)
        for item in self.order[0].tolist():
            latest[item] = max(times[-1] + self.trial_time, latest[item] + self.min_gap)
            times.append(latest[item])
        return np.array(times[1:])

    @cached_property
    def kinds(self) -> tuple[Array, Array]:
        """The trials of one item of each kind, by item, and how many items share each trial's delays."""
        item, _, run = self.order
        kinds: dict[bytes, list[Array]] = {}
        for own in np.split(np.argsort(item, kind="stable"), np.cumsum(self.counts)[:-1]):
            kinds.setdefault(
                np.r_[run[own], np.diff(self.packed[own]).round(6)].tobytes(), []
            ).append(own)
        copies = [np.full(len(alike[0]), len(alike)) for alike in kinds.values()]
        return np.concatenate([alike[0] for alike in kinds.values()]), np.concatenate(copies)

    @cached_property
    def slack(self) -> float:
        return max(float(np.diff(self.hours).sum() - self.packed[-1] - self.trial_time), 0)

    def times(self, pauses: Array, trials: Array | slice = slice(None)) -> tuple[Array, Array]:
        """From [candidate, block] pauses: the trials' times, and how far the last overruns the last session.

        Pauses count time within sessions, and shrink together if there is not enough of it.
        """
        _, block, run = self.order
        first = np.flatnonzero(np.diff(run, prepend=-1))
        start, end = self.packed[first], self.packed[np.r_[first[1:] - 1, -1]] + self.trial_time
        shift = np.cumsum(pauses[:, block[first]] * (first > 0), 1)
        shift = np.floor(shift * self.slack / np.maximum(shift[:, -1:], self.slack + 1e-12) + 1e-7)
        shift += self.hours[0, 0]
        for closes, opens in self.hours.ravel()[1:-1].reshape(-1, 2):
            shift += (opens - closes) * (start + shift > closes)
        for closes, opens in self.hours.ravel()[1:-1].reshape(-1, 2):
            shift = np.where(end + shift > closes + 1e-9, np.maximum(shift, opens - start), shift)
            shift = np.maximum.accumulate(shift, 1)
        overrun = end[-1] + shift[:, -1] - self.hours[-1, 1]
        return self.packed[trials] + shift[:, run[trials]], np.where(overrun > 1e-9, overrun, 0)


def runnable(plain: Timetable) -> list[Timetable]:
    """Those that fit in the time allowed, of a timetable and its variants with groups."""
    blocks, sizes = (
        round(plain.counts.mean()),
        np.geomspace(1, len(plain.counts), 8).round().astype(int),
    )
    variants = [
        replace(plain, groups=groups, early=early)
        for groups in np.unique(sizes)[1:]
        for early in np.unique(np.minimum([2, 3, 5, blocks], blocks))
    ]
    fitting = [each for each in (plain, *variants) if not each.times(np.zeros((1, blocks)))[1]]
    needed = plain.packed[-1] + plain.trial_time
    padded = needed > len(plain.packed) * plain.trial_time + 1e-6
    require(
        fitting,
        f"{len(plain.packed):,} trials take {number(needed)} s{' with this min_gap' * int(padded)}, and "
        f"their blocks do not fit in the {number(np.diff(plain.hours).sum())} s allowed. "
        f"{'Lengthen the sessions' if len(plain.hours) > 1 else 'Raise the duration'}, or lower "
        f"{'min_gap' if padded else 'trial_time, items'} or exposures.",
    )
    return fitting
