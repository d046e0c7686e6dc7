"""Simulated studies as people run them. The learners here owe nothing to rbitlab's own code.

Each design takes a seed and returns a trial table. Unless it says otherwise, there are 24 people a
technique, 20 items and six blocks, of which the second, fourth and sixth are tests. Each block is
shuffled. People and items both differ with an SD of 0.3 decades in the rate of forgetting.
"""

from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd

DATA = Path(__file__).parents[2] / "shared" / "data"
EF_TRUTH = {"alpha": 10**-2.3, "beta": 0.45}
SD = 0.3


# Learners: recall from the ages of an item's exposures, oldest first, and its ease in decades.


def exponential(ages, ease):
    repetitions = np.isfinite(ages).sum(-1) - 1
    rate = EF_TRUTH["alpha"] / 10**ease * (1 - EF_TRUTH["beta"]) ** repetitions
    return np.exp(-rate * ages.min(-1))


def act_r(ages, ease):
    activation = np.log(np.sum(ages**-0.5, -1))
    return 1 / (1 + np.exp(-(activation + 2.3) / 0.45 - 3.2 * ease))


def in_no_catalog(ages, ease):
    odds = 10 ** (1.2 + 1.4 * ease) * np.isfinite(ages).sum(-1) ** 1.3 / ages.min(-1) ** 0.6
    return odds / (1 + odds)


class Group:
    """People who learn with one technique. `ease` is [person, item]."""

    def __init__(self, rng, ease, learner=exponential, chance=0.0, feedback=True):
        self.rng, self.ease, self.learner = rng, ease, learner
        self.chance, self.feedback = chance, feedback
        self.exposures = np.full((*ease.shape, 0), -np.inf)
        self.rounds = []

    def meet(self, times, tested):
        """Show the items at `times`, or not where that is NaN. Returns which were recalled."""
        shown = ~np.isnan(times)
        known = shown & np.isfinite(self.exposures).any(-1) & tested
        correct = np.full(times.shape, np.nan)
        if known.any():
            recall = self.learner(times[known][:, None] - self.exposures[known], self.ease[known])
            correct[known] = self.rng.random(len(recall)) < self.chance + (1 - self.chance) * recall
        refreshed = shown & (self.feedback | (correct != 0))
        self.exposures = np.dstack([self.exposures, np.where(refreshed, times, -np.inf)])
        self.rounds.append((times, correct))
        return correct == 1

    def table(self, people, condition):
        times, correct = np.array(self.rounds).swapaxes(0, 1)
        block, person, item = np.nonzero(~np.isnan(times))
        return pd.DataFrame(
            {
                "participant": np.asarray(people)[person],
                "condition": condition,
                "item": np.char.add("item", item.astype(str)),
                "block": block,
                "time_s": times[block, person, item],
                "correct": correct[block, person, item],
            }
        )


def _one_after_another(group, due, start, pace, shuffled=True):
    """The times of a block that shows the `due` items, and when it ends for each person."""
    keys = group.rng.random(due.shape) if shuffled else np.indices(due.shape)[1]
    place = np.where(due, keys, np.inf).argsort(1).argsort(1)
    return np.where(due, start[:, None] + pace * place, np.nan), start + pace * due.sum(1)


# Protocols: each takes a group through a study.


def blocks(group, pace=10, tests=(1, 3, 5), shuffled=True, dropping=False, start=0.0):
    due = np.ones(group.ease.shape, bool)
    clock = np.zeros(len(due)) + start
    for block in range(6):
        times, clock = _one_after_another(group, due, clock, pace, shuffled)
        recalled = group.meet(times, block in tests)
        if dropping:
            due &= ~recalled
        clock = clock + (200 if block else 10)


def leitner(group, pace=10):
    """A success moves a card to a box that comes up half as often. A failure sends it back."""
    box = np.zeros(group.ease.shape, int)
    clock = np.zeros(len(box))
    for session in range(13):
        due = session % 2**box == 0
        times, clock = _one_after_another(group, due, clock, pace)
        recalled = group.meet(times, True)
        box = np.where(due, np.where(recalled, np.minimum(box + 1, 2), 0), box)
        clock = clock + 60


def zipf(group, pace=20, trials=120):
    """As commands are used: the nth commonest comes up in proportion to 1 / n."""
    people, items = group.ease.shape
    frequency = 1 / np.arange(1, items + 1)
    drawn = group.rng.choice(items, (people, trials), p=frequency / frequency.sum())
    is_item = drawn[:, None, :] == np.arange(items)[:, None]
    times = np.sort(np.where(is_item, pace * np.arange(trials), np.nan))
    for repetition in range(is_item.sum(-1).max()):
        group.meet(times[..., repetition], True)


def between(
    seed, gap=0.0, paces=(10, 5), protocol=blocks, people=24, items=20, level=0.0, by_technique=0.0,
    **learning,
):  # fmt: skip
    """A is ahead by `gap` decades. An item's ease within a technique has SD `by_technique`."""
    rng = np.random.default_rng(seed)
    item_ease = level + rng.normal(0, SD, items)
    tables = []
    for condition, pace, gain in zip("AB", paces, (gap, 0), strict=False):
        ease = item_ease + gain + rng.normal(0, by_technique, items)
        group = Group(rng, ease + rng.normal(0, SD, (people, 1)), **learning)
        protocol(group, pace)
        tables.append(group.table([f"{condition}{n}" for n in range(people)], condition))
    return pd.concat(tables, ignore_index=True)


def within(seed, a_first, gap=0.0, paces=(10, 10), people=24):
    """`a_first` people use A and then B, the rest the reverse. The second gains 0.2 by practice."""
    rng = np.random.default_rng(seed)
    ease = rng.normal(0, SD, 20) + rng.normal(0, SD, (people, 1))
    tables = []
    for condition, pace, gain in zip("AB", paces, (gap, 0), strict=True):
        second = (np.arange(people) < a_first) == (condition == "B")
        group = Group(rng, ease + gain + 0.2 * second[:, None])
        blocks(group, pace, start=2500 * second)
        tables.append(group.table([f"p{n}" for n in range(people)], condition))
    return pd.concat(tables, ignore_index=True)


@cache
def _lkt():
    """The real trials by their spacing, and each person's ability on those of middle spacing."""
    trials = pd.read_csv(DATA / "lkt.csv").drop(columns="rt_s")
    traces = trials.groupby(["participant", "item"])
    repetition = traces.cumcount()
    first_gaps = traces["time_s"].diff().where(repetition <= 2)
    spacing = first_gaps.groupby([trials["participant"], trials["item"]]).transform("max")
    middle = trials[spacing.between(188, 460) & (repetition > 0)]
    excess = middle["correct"] - middle.groupby("item")["correct"].transform("mean")
    ability = excess.groupby(middle["participant"]).mean()
    return trials[spacing > 460], trials[spacing < 188], ability / ability.std()


def real(seed, abler=False):
    """From lkt.csv: 48 people's widely spaced items (A) against 48 others' closely spaced ones.

    With `abler`, A's people come from the better half by a noisy measure of ability, which about
    makes up for their schedule.
    """
    rng = np.random.default_rng(seed)
    wide, close, ability = _lkt()
    ranked = (abler * ability + 1.5 * rng.normal(size=len(ability))).sort_values().index
    lower, upper = np.array_split(ranked.to_numpy(), 2)
    tables = [
        trials[trials["participant"].isin(rng.choice(half, 48, replace=False))].assign(condition=c)
        for c, trials, half in (("A", wide, upper), ("B", close, lower))
    ]
    return pd.concat(tables, ignore_index=True)


def _one_group(seed, **design):
    return between(seed, paces=(design.pop("pace", 10),), **design).drop(columns="condition")


def _lone_learner(seed):
    rng = np.random.default_rng(seed)
    group = Group(rng, rng.normal(0, SD, (1, 2000)))
    leitner(group, pace=0.1)
    return group.table(["p"], "A").drop(columns="condition")


_DROPPING = {"protocol": partial(blocks, tests=range(1, 6), dropping=True), "level": -0.3}
_EITHER_WAY = {
    "Two paces": {},
    "Two paces, ACT-R": {"learner": act_r},
    "Two paces, no known model": {"learner": in_no_catalog},
    "Two paces, four choices": {"chance": 0.25},
    "Two paces, fixed order": {"protocol": partial(blocks, shuffled=False)},
    "Dropped after a success": {"paces": (10, 10), **_DROPPING},
    "Leitner boxes": {"paces": (10, 10), "protocol": leitner},
}
SAME = {
    **{name: partial(between, **design) for name, design in _EITHER_WAY.items()},
    "Items differ by technique": partial(between, paces=(10, 10), items=12, by_technique=0.25),
    "Within, 18 AB and 6 BA": partial(within, a_first=18),
    "Within, all AB": partial(within, a_first=24),
    "Within, 18 AB and 6 BA, two paces": partial(within, a_first=18, paces=(10, 5)),
    "Real, by spacing": real,
}
BETTER = {
    "One pace": partial(between, gap=0.3, paces=(10, 10)),
    **{name: partial(between, gap=0.3, **design) for name, design in _EITHER_WAY.items()},
    "Within, 18 AB and 6 BA": partial(within, a_first=18, gap=0.2),
    "Real, abler but more widely spaced": partial(real, abler=True),
}

_HARDER = EF_TRUTH | {"alpha": 10**-2.0}
_ALL_TESTED = partial(blocks, tests=range(1, 6))
# The truth, the study, and the keywords for `fit`.
COVERAGE = {
    "Dropped after a success": (_HARDER, partial(_one_group, **_DROPPING), {}),
    "Leitner boxes": (EF_TRUTH, partial(_one_group, protocol=leitner), {}),
    "Zipf frequencies": (EF_TRUTH, partial(_one_group, protocol=zipf, pace=20), {}),
    "No feedback": (EF_TRUTH, partial(_one_group, protocol=_ALL_TESTED, feedback=False), {}),
    "Four choices": (EF_TRUTH, partial(_one_group, chance=0.25), {}),
    "Four choices, 48 people": (EF_TRUTH, partial(_one_group, people=48, chance=0.25), {}),
    "Four choices, chance given": (EF_TRUTH, partial(_one_group, chance=0.25), {"chance": 0.25}),
    "One learner, 2,000 cards in Leitner boxes": (EF_TRUTH, _lone_learner, {}),
}
