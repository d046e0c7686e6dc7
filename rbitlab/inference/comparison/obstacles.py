"""Reasons why two conditions cannot be compared at all.

Each rule gets the design and the two conditions' cells of tests. It returns the cause and the
remedy as whole sentences, or "" if it has no objection. To add one, list it in `OBSTACLES`.
"""

from collections.abc import Callable

import numpy as np

from rbitlab.inference.comparison.as_run import AsRun
from rbitlab.inference.comparison.candidate import FEW_PARTICIPANTS
from rbitlab.inference.comparison.cell import Cell, Sides
from rbitlab.inference.comparison.design import Design


def _distinct(column: str, *cells: Cell) -> int:
    codes = np.concatenate([cell.codes(column) for cell in cells])
    return int(np.count_nonzero(np.bincount(codes)))


def no_tests(design: Design, sides: Sides) -> str:
    if all(len(side.tests) for side in sides):
        return ""
    return "They do not both have such tests. Give both the same tests."


def too_few_participants(design: Design, sides: Sides) -> str:
    each = min(_distinct("participant", side) for side in sides)
    if each > 1 and _distinct("participant", *sides) >= FEW_PARTICIPANTS:
        return ""
    return (
        "There are too few participants to know how much people differ. That takes two in each "
        f"condition, and {FEW_PARTICIPANTS} in all."
    )


def one_item(design: Design, sides: Sides) -> str:
    each = min(_distinct("item", side) for side in sides)
    if each > 1 or _distinct("item", *sides) == 1:
        return ""
    return (
        "One of them has a single item, so technique and item cannot be told apart. Give both the "
        "same items, or more."
    )


def one_order(design: Design, sides: Sides) -> str:
    """A few people who did only one condition do not make up for that."""
    person, people = design.table.codes("participant")
    turn = np.full((2, len(people)), np.nan)
    for row, side in zip(turn, sides, strict=True):
        row[person[side.tests]] = design.turn[side.tests]
    did_both = ~np.isnan(turn).any(0)
    orders = set(np.sign(turn[1] - turn[0])[did_both])
    if orders not in ({1}, {-1}) or did_both.sum() < (~np.isnan(turn).all(0)).sum() / 2:
        return ""
    first, second = (design.conditions[design.condition[side.tests[0]]] for side in sides)
    if orders == {-1}:
        first, second = second, first
    return (
        f"Everyone had {first} before {second}, so the technique cannot be told apart from "
        "practice or fatigue. Run more participants in the opposite order."
    )


def confounded_adjustment(design: Design, sides: Sides) -> str:
    as_run = AsRun(sides)
    if not as_run.is_confounded():
        return ""
    if as_run.is_confounded(slice(len(design.order))):
        return (
            "They always came at different points in the order of conditions, so the technique "
            "cannot be told apart from practice or fatigue. Counterbalance that order."
        )
    culprits = [
        each.name
        for place, each in enumerate(design.covariates, len(design.order))
        if as_run.is_confounded(slice(place, place + 1))
    ]
    return (
        f"The condition follows exactly from {culprits[0] if culprits else 'the covariates'}, so "
        "the two cannot be told apart. Leave that out, or run both conditions at the same values."
    )


OBSTACLES: list[Callable[[Design, Sides], str]] = [
    no_tests,
    too_few_participants,
    one_item,
    one_order,
    confounded_adjustment,
]


def first_obstacle(design: Design, sides: Sides) -> str:
    return next((reason for rule in OBSTACLES if (reason := rule(design, sides))), "")
