"""How a planned study is run and scored: all of it but the memory and the sample size."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any, TypeAlias

import numpy as np

from rbitlab.aliases import Array, Theta
from rbitlab.errors import require
from rbitlab.memory.checks import is_number, require_flags
from rbitlab.memory.guessing import checked_chance
from rbitlab.memory.model import Model
from rbitlab.study.schedule import Schedule
from rbitlab.study.simulation import is_sequential, replay, tests_of

# The chance of a right guess: one for all techniques, or one for each.
ChanceByTechnique: TypeAlias = float | Sequence[float] | Mapping[str, float]

MAX_TECHNIQUES = 6
MAX_TESTS = 20_000
# Of an item's difficulty across techniques. It is 0.83 in Hopper's restudy, quiz and control.
ITEM_CORRELATION = 0.8
ORDERS = 16  # simulated participants share this many shuffled orders, which saves their histories


def chances_of(chance: ChanceByTechnique, techniques: int) -> list[float]:
    """Each technique's chance of a right guess."""
    each: Any = chance
    if is_number(chance):
        each = [chance] * techniques
    elif isinstance(chance, Mapping):
        each = list(chance.values())
    require(
        isinstance(each, list | tuple) and len(each) == techniques and all(map(is_number, each)),
        "Give chance as one number, such as 0.25 for four choices, or as one for each technique.",
    )
    return [checked_chance(own) for own in each]


def schedules_of(schedule: Schedule | Sequence[Schedule] | None, techniques: int) -> list[Schedule]:
    """Each technique's schedule."""
    each: Any = [schedule] * techniques if isinstance(schedule, Schedule) else schedule
    require(
        isinstance(each, list | tuple)
        and len(each) == techniques
        and all(isinstance(own, Schedule) for own in each),
        "Power needs a Schedule, such as rb.Schedule.blocks makes, or one for each technique.",
    )
    return list(each)


def require_tests(tests: Any) -> None:
    require(
        tests is None or (isinstance(tests, str) and tests == "last"),
        'tests must be "last", for each item\'s final test alone, or None for all of them.',
    )


def same_timing(one: Schedule, other: Schedule) -> bool:
    return (
        np.array_equal(one.time, other.time)
        and np.array_equal(one.item, other.item)
        and one.refresh_on_failure == other.refresh_on_failure
    )


def item_set_and_turn(participant: Any, technique: Any, techniques: int) -> tuple[Any, Any]:
    """Within participants: which items someone learns with a technique, and when, all from 0.

    Both rotate, as Latin squares. Each is balanced after every `techniques` participants, and the
    two are crossed after the square of that.
    """
    round_number = participant // techniques
    item_set = (technique + participant + round_number) % techniques
    return item_set, (technique + participant) % techniques


@dataclass(frozen=True, eq=False)
class Design:
    """`schedules` and `chances` are by technique. The rest is as for `power`.

    Arrays over a technique's tests are in order of item.
    """

    schedules: Sequence[Schedule]
    chances: Sequence[float]
    within: bool = False
    correlation: float = 0.5
    item_correlation: float = ITEM_CORRELATION
    tests: str | None = None
    shuffle: bool = True

    def __post_init__(self) -> None:
        require_flags(within=self.within, shuffle=self.shuffle)
        require_tests(self.tests)
        for name in ("correlation", "item_correlation"):
            value = getattr(self, name)
            require(is_number(value) and 0 <= value <= 1, f"{name} must lie between 0 and 1.")
        require(
            max(schedule.tests for schedule in self.schedules) <= MAX_TESTS,
            f"The limit is {MAX_TESTS:,} tests a participant. Use fewer items.",
        )
        tested = [np.unique(item[own]) for item, own in zip(self.item, self.counted, strict=True)]
        require(
            len(tested[0]) and all(np.array_equal(own, tested[0]) for own in tested),
            "The techniques' schedules must test the same items at the same repetitions, or "
            'give tests="last" to compare their final tests.',
        )

    @property
    def techniques(self) -> int:
        return len(self.schedules)

    @property
    def pairs(self) -> list[tuple[int, int]]:
        return list(combinations(range(self.techniques), 2))

    @property
    def item_sets(self) -> int:
        """Nobody can learn an item twice, so within participants each technique needs a set."""
        return self.techniques if self.within else 1

    @property
    def needs_models(self) -> bool:
        """Whether `compare` has to allow for the schedules, or for guessing, with its models."""
        one_schedule = all(same_timing(self.schedules[0], own) for own in self.schedules)
        return not one_schedule or len(set(self.chances)) > 1

    @cached_property
    def is_balanced(self) -> bool:
        """Whether the test of `compare` comes down to mean squares of the items' recall rates."""
        tests_of_item = np.unique(self.item[0][self.counted[0]], return_counts=True)[1]
        return not self.needs_models and not np.ptp(tests_of_item)

    @cached_property
    def places(self) -> list[Array]:
        """By technique: where its tests stand in its schedule."""
        return [own.by_item[own.scored[own.by_item]] for own in self.schedules]

    @cached_property
    def item(self) -> list[Array]:
        return [own.item[places] for own, places in zip(self.schedules, self.places, strict=True)]

    @cached_property
    def counted(self) -> list[Array]:
        """By technique: the tests that count, which are the last or else those that all share."""
        if self.tests == "last":
            return [np.diff(item, append=-1) != 0 for item in self.item]
        repetitions = []
        for schedule in self.schedules:
            traces = schedule.traces()
            repetitions.append(traces.depth[traces.scored])
        shared = list(set.intersection(*(set(own.tolist()) for own in repetitions)))
        return [np.isin(own, shared) for own in repetitions]

    @cached_property
    def items(self) -> int:
        """The number of items that count, with each technique."""
        return len(np.unique(self.item[0][self.counted[0]]))

    def recall(
        self, technique: int, model: Model, theta: Theta, uniform: Array, rng: np.random.Generator
    ) -> Array:
        """[person, test]: the probability of a right answer, which comes where `uniform` is less.

        Each parameter in `theta` is a number, or an array with a row for each person. The people
        are a multiple of `ORDERS`.
        """
        schedule = self.schedules[technique]
        model = model.with_chance(self.chances[technique])
        shuffle = rng if self.shuffle else None
        if is_sequential(model, schedule):
            history, _ = replay(model, theta, schedule, uniform, shuffle)
            return model.probability(theta, history)
        history = tests_of(schedule, ORDERS, shuffle)
        rounds = len(uniform) // ORDERS
        by_order = [x.reshape(rounds, ORDERS, -1) if np.ndim(x) else x for x in theta]
        recall = model.probability(by_order, history)
        return np.broadcast_to(recall, (rounds, *history.shape)).reshape(uniform.shape)
