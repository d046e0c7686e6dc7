"""Orders of trials, and the times at which they can really be run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import numpy as np

from rbitlab.aliases import Array
from rbitlab.errors import InputError, require
from rbitlab.memory.checks import as_numbers, require_seconds
from rbitlab.text import number

Sessions = Sequence[tuple[float, float]]


def exposure_counts(items: int, exposures: int, frequencies: str) -> Array:
    """Each item's exposures. Zipf's go as 1 / rank, with the same total and at least two."""
    require(
        isinstance(frequencies, str) and frequencies in ("uniform", "zipf"),
        'frequencies must be "uniform" or "zipf".',
    )
    counts = np.full(items, exposures if frequencies == "uniform" else 2)
    # The rest are handed out one at a time, each to the item that is furthest below its share.
    for _ in range(items * exposures - counts.sum()):
        counts[np.argmin((counts + 0.5) * np.arange(1, items + 1))] += 1
    return counts


def open_hours(duration: float | None, sessions: Sessions | None) -> Array:
    """[session, start or end]"""
    require(
        duration is not None or sessions is not None, "Give a duration in seconds, or the sessions."
    )
    if duration is not None:
        require_seconds(duration=duration)
        require(0 < duration <= 1e9, "duration must be between 0 and 1e9 seconds.")
    message = (
        "Give each session as (start, length) in seconds: sessions=[(0, 1800), (86400, 1800)], say."
    )
    given = as_numbers([(0, duration)] if sessions is None else sessions, message)
    require(given.size and given.shape[1:] == (2,), message)
    hours = given.cumsum(1)
    require(
        (np.diff(hours.ravel(), prepend=0) >= 0).all()
        and np.diff(hours).all()
        and hours.max() <= 1e9,
        "Give sessions in order, from time 0 or later, each with a length and over before the "
        "next starts.",
    )
    hours = np.minimum(hours, hours[0, 0] + (duration or np.inf))
    return hours[hours[:, 1] > hours[:, 0]]


@dataclass(frozen=True, eq=False)
class Timetable:
    """Trials in a fixed order. A *run* is trials with no pause among them, within one session.

    Each block spreads the items evenly. For their first `early` blocks the items go in `groups`,
    one group after the other, which allows delays shorter than a pass through all of them.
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
        counts = self.counts
        items = len(counts)
        item = np.repeat(np.arange(items), counts)
        turn = np.concatenate([np.arange(count) for count in counts])
        # Each item's exposures are spread evenly over the study, measured in blocks.
        place = (turn + (item + 0.5) / items) / counts[item] * counts.mean()
        block = place.astype(int)
        group = np.where(block < self.early, item * self.groups // items, self.groups)
        order = np.lexsort((place, group))
        run = np.unique(group * len(item) + block, return_inverse=True)[1]
        return item[order], block[order], run[order]

    @cached_property
    def packed(self) -> Array:
        """The times with no pause but what `min_gap` demands. More pauses break no limit."""
        times = [-self.trial_time]
        latest = [-np.inf] * len(self.counts)
        for item in self.order[0].tolist():
            latest[item] = max(times[-1] + self.trial_time, latest[item] + self.min_gap)
            times.append(latest[item])
        return np.array(times[1:])

    @cached_property
    def kinds(self) -> tuple[Array, Array]:
        """The trials of one item of each kind, by item, and how many items each stands for."""
        item, _, run = self.order
        kinds: dict[bytes, list[Array]] = {}
        for own in np.split(np.argsort(item, kind="stable"), np.cumsum(self.counts)[:-1]):
            timing = np.concatenate([run[own], np.diff(self.packed[own]).round(6)])
            kinds.setdefault(timing.tobytes(), []).append(own)
        copies = [np.full(len(alike[0]), len(alike)) for alike in kinds.values()]
        return np.concatenate([alike[0] for alike in kinds.values()]), np.concatenate(copies)

    @cached_property
    def slack(self) -> float:
        """The seconds within sessions that are left for pauses."""
        return max(float(np.diff(self.hours).sum() - self.packed[-1] - self.trial_time), 0)

    def times(self, pauses: Array, trials: Array | slice = slice(None)) -> tuple[Array, Array]:
        """From pauses [candidate, block]: the trials' times, and how far they overrun the end.

        Pauses count time within sessions, and shrink together if there is not enough of it.
        """
        _, block, run = self.order
        first = np.flatnonzero(np.diff(run, prepend=-1))
        last = np.append(first[1:] - 1, -1)
        start = self.packed[first]
        end = self.packed[last] + self.trial_time
        # [candidate, run]: how much later than in `packed` each run starts, in whole seconds.
        shift = np.cumsum(np.where(first > 0, pauses[:, block[first]], 0), 1)
        shift = np.floor(shift * self.slack / np.maximum(shift[:, -1:], self.slack + 1e-12) + 1e-7)
        shift += self.hours[0, 0]
        breaks = list(zip(self.hours[:-1, 1], self.hours[1:, 0], strict=True))
        for closes, opens in breaks:
            shift += np.where(start + shift > closes, opens - closes, 0)
        # A run that would reach past the end of a session waits for the next, with all after it.
        for closes, opens in breaks:
            shift = np.where(end + shift > closes + 1e-9, np.maximum(shift, opens - start), shift)
            shift = np.maximum.accumulate(shift, 1)
        overrun = end[-1] + shift[:, -1] - self.hours[-1, 1]
        return self.packed[trials] + shift[:, run[trials]], np.where(overrun > 1e-9, overrun, 0)


def runnable(plain: Timetable) -> Iterator[Timetable]:
    """Those that fit in the time allowed, of a timetable and its variants with groups."""
    blocks = round(plain.counts.mean())
    sizes = np.geomspace(1, len(plain.counts), 8).round().astype(int)
    variants = [
        replace(plain, groups=groups, early=early)
        for groups in np.unique(sizes)[1:]
        for early in np.unique(np.minimum([2, 3, 5, blocks], blocks))
    ]
    no_pauses = np.zeros((1, blocks))
    fitting = (each for each in (plain, *variants) if not each.times(no_pauses)[1])
    if not (first := next(fitting, None)):
        raise InputError(_why_none_fits(plain))
    return chain([first], fitting)


def _why_none_fits(plain: Timetable) -> str:
    needed = plain.packed[-1] + plain.trial_time
    padded = needed > len(plain.packed) * plain.trial_time + 1e-6
    cause = " with this min_gap" if padded else ""
    more_time = "Lengthen the sessions" if len(plain.hours) > 1 else "Raise the duration"
    less_work = "min_gap" if padded else "trial_time, items"
    return (
        f"{len(plain.packed):,} trials take {number(needed)} s{cause}, and their blocks do not fit "
        f"in the {number(np.diff(plain.hours).sum())} s allowed. {more_time}, or lower "
        f"{less_work} or exposures."
    )
