"""A pool of simulated participants, each reduced to their recall rates."""

from typing import NamedTuple

import numpy as np

from rbitlab.aliases import Array
from rbitlab.planning.design import ORDERS, Design
from rbitlab.planning.scenario import Scenario, normal_strata, shifted

_INTERACTION_ITEMS = 128
_INTERACTION_PEOPLE = 2 * ORDERS


class Rates(NamedTuple):
    """The pool's results with one technique."""

    by_block: Array  # [person, each block and then overall]
    residual: Array  # [person]: the variance among their items' rates, beyond the items' own means

    def partners(self, places: int) -> "Rates":
        """The rows, moved on by so many `places`."""
        return Rates(*(np.roll(each, places, axis=0) for each in self))


def correlated(
    sds: Array, correlation: float, shape: tuple[int, int], rng: np.random.Generator
) -> Array:
    """Departures [technique, person or item, parameter], of which techniques share a part."""
    shared = rng.standard_normal((shape[1], len(sds)))
    own = rng.standard_normal((*shape, len(sds)))
    return sds * (np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * own)


def _means_by(label: Array, values: Array) -> tuple[Array, Array]:
    """Of the columns of `values` that share a label, with their number."""
    order = np.argsort(label, kind="stable")
    _, starts, counts = np.unique(label[order], return_index=True, return_counts=True)
    return np.add.reduceat(values[:, order], starts, axis=1, dtype=float) / counts, counts


def _blocks(design: Design) -> list[Array]:
    """By technique, each counted test's block. They are one, unless the techniques' agree."""
    blocks = [
        schedule.block[places[counted]]
        for schedule, places, counted in zip(
            design.schedules, design.places, design.counted, strict=True
        )
    ]
    if all(np.array_equal(np.unique(own), np.unique(blocks[0])) for own in blocks):
        return blocks
    return [np.zeros(len(own), int) for own in blocks]


def _rates(correct: Array, block: Array, item: Array) -> Rates:
    overall = correct.mean(1, keepdims=True)
    by_item, counts = _means_by(item, correct)
    left_over = by_item - overall
    left_over -= left_over.mean(0)
    residual = left_over**2 @ (counts / counts.mean()) / max(len(counts) - 1, 1)
    return Rates(np.hstack([_means_by(block, correct)[0], overall]), residual)


def simulate_pool(
    scenario: Scenario, design: Design, tests: int, rng: np.random.Generator
) -> list[Rates]:
    """By technique. The pool has a section of about so many `tests` for each.

    The sections' rows are partners: one person with two techniques, or else two strangers.
    Every technique meets all of them, with common random numbers and the same evenly spread items,
    so that the pool's own differences are nearly the population's.
    """
    most_tests = max(schedule.tests for schedule in design.schedules)
    section = ORDERS * int(np.clip(tests // most_tests // ORDERS, 3, 32))
    correlation = design.correlation if design.within else 0.0
    people = correlated(scenario.people, correlation, (design.techniques, section), rng)
    people = people.reshape(-1, len(scenario.people))
    item_count = max(item.max() for item in design.item) + 1
    items = scenario.items * normal_strata(item_count, len(scenario.items), rng)
    common = rng.random((len(people), most_tests))
    orders_seed = rng.integers(2**32)

    pool = []
    for technique, block in enumerate(_blocks(design)):
        item, counted = design.item[technique], design.counted[technique]
        uniform = common[:, : len(item)]
        theta = shifted(scenario.techniques[technique], people, items[item])
        orders = np.random.default_rng(orders_seed)
        correct = uniform < design.recall(technique, scenario.model, theta, uniform, orders)
        pool.append(_rates(correct[:, counted], block, item[counted]))
    return pool


def item_covariance(scenario: Scenario, design: Design, rng: np.random.Generator) -> Array:
    """[technique, technique]: of an item's recall rates, in the population of participants."""
    if not scenario.items.any():
        return np.zeros((design.techniques, design.techniques))
    item_count = max(item.max() for item in design.item) + 1
    lists = -(-_INTERACTION_ITEMS // item_count)
    shape = (design.techniques, lists * item_count)
    items = correlated(scenario.items, design.item_correlation, shape, rng)
    items = items.reshape(design.techniques, lists, item_count, -1)
    # The same people meet every list of items, so that only the items differ.
    people = scenario.people * normal_strata(_INTERACTION_PEOPLE, len(scenario.people), rng)
    people = np.tile(people, (lists, 1))
    seed = rng.integers(2**32)

    rates = []
    for technique, (item, counted) in enumerate(zip(design.item, design.counted, strict=True)):
        common = np.random.default_rng(seed)
        own_items = items[technique][:, item].repeat(_INTERACTION_PEOPLE, axis=0)
        theta = shifted(scenario.techniques[technique], people, own_items)
        uniform = common.random((len(people), len(item)))
        recall = design.recall(technique, scenario.model, theta, uniform, common)
        by_list = recall.reshape(lists, _INTERACTION_PEOPLE, -1).mean(1)
        rates.append(_means_by(item[counted], by_list[:, counted])[0].ravel())
    return np.cov(rates)
