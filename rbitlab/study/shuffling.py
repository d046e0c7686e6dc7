"""A new order of the items within each block, for each participant."""

from itertools import pairwise

import numpy as np

from rbitlab.aliases import Array

_ATTEMPTS = 5


def stretches(item: Array, kind: Array) -> list[slice]:
    """Trials that may swap places: they follow each other, are of one `kind`, and share no item."""
    starts = [0]
    seen: set[int] = set()
    for place, own in enumerate(item.tolist()):
        if place and (own in seen or kind[place] != kind[place - 1]):
            starts.append(place)
            seen = set()
        seen.add(own)
    return [slice(*ends) for ends in pairwise([*starts, len(item)])]


def _deal(slots: Array, ready: Array, rng: np.random.Generator) -> Array:
    """[copy, trial]: each of the `slots` goes to a random trial that is `ready` by then."""
    priority = rng.random(ready.shape)
    if ready.max() <= slots[0]:
        return slots[priority.argsort(1)]
    times = np.empty(ready.shape)
    copies = np.arange(len(ready))
    for slot in slots:
        chosen = (priority + (ready <= slot)).argmax(1)
        times[copies, chosen] = slot
        priority[copies, chosen] = -np.inf
    return times


def _latest_allowed(item: Array, time: Array, min_gap: float) -> Array:
    """How late each trial may come if its item's next one stays where it was planned."""
    by_item = np.argsort(item, kind="stable")
    has_next = np.diff(item[by_item]) == 0
    latest = np.full(len(time), np.inf)
    latest[by_item[:-1][has_next]] = time[by_item[1:][has_next]] - min_gap + 1e-6
    return latest


def _shuffled(
    item: Array,
    time: Array,
    parts: list[slice],
    min_gap: float,
    deadline: Array,
    copies: int,
    rng: np.random.Generator,
) -> tuple[Array, Array]:
    """The times, and which copies keep the gaps. A part that no deal suits stays as planned."""
    times = np.tile(time, (copies, 1))
    previous = np.full((copies, item.max() + 1), -np.inf)
    keeps_gaps = np.ones(copies, bool)
    for part in parts:
        ready = previous[:, item[part]] + min_gap - 1e-6
        waiting = np.arange(copies)
        for _ in range(_ATTEMPTS):
            dealt = _deal(time[part], ready[waiting], rng)
            suits = ((ready[waiting] <= dealt) & (dealt <= deadline[part])).all(1)
            times[waiting[suits], part] = dealt[suits]
            waiting = waiting[~suits]
            if not len(waiting):
                break
        previous[:, item[part]] = times[:, part]
        keeps_gaps &= (times[:, part] >= ready).all(1)
    return times, keeps_gaps


def shuffled_times(
    item: Array,
    time: Array,
    parts: list[slice],
    min_gap: float,
    copies: int,
    rng: np.random.Generator,
) -> Array:
    """[copy, trial]: when each trial comes, with an item's trials still `min_gap` apart.

    Whole blocks can be shuffled freely. With uneven frequencies that can leave no item ready for
    a later slot. Such a copy is dealt again, so that the planned order always stays open to it.
    """
    no_deadline = np.full(len(time), np.inf)
    times, keeps_gaps = _shuffled(item, time, parts, min_gap, no_deadline, copies, rng)
    if stuck := int(np.count_nonzero(~keeps_gaps)):
        deadline = _latest_allowed(item, time, min_gap)
        times[~keeps_gaps], _ = _shuffled(item, time, parts, min_gap, deadline, stuck, rng)
    return times
