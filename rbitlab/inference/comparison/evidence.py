"""Gather the evidence on each pair of conditions: on all tests, or stratum by stratum."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, combinations
from typing import NamedTuple

import numpy as np

from rbitlab.aliases import Array
from rbitlab.inference.comparison import verdict
from rbitlab.inference.comparison.adjusted import Adjusted, Effect
from rbitlab.inference.comparison.as_run import AsRun
from rbitlab.inference.comparison.cell import Cell, Cells
from rbitlab.inference.comparison.design import Design, Pair
from rbitlab.inference.comparison.obstacles import first_obstacle
from rbitlab.inference.comparison.schedules import Schedules, Timetable
from rbitlab.inference.comparison.verdict import Answer, Evidence, Judgement
from rbitlab.inference.crossed import Crossed
from rbitlab.inference.mixed.linear import Estimate


class Guards(NamedTuple):
    """The fitted models that allow for the schedule, best first, and their misfit's curves."""

    fits: list[Crossed]
    curves: Array


class Interaction(NamedTuple):
    """How much larger a pair's gap is in one stratum than in another."""

    pair: Pair
    strata: tuple[int, int]
    as_run: Answer
    adjusted: Answer


def _counting_shared(design: Design, stratum: Array, shared: Array) -> Array:
    """Tests on occasions that are not `shared` get a stratum of their own, after the others."""
    return np.where(shared[design.occasion], stratum, stratum.max() + 1)


@dataclass(frozen=True, eq=False)
class Strata:
    """The tests, split by `stratum`. `guards` is only called if some schedules differ.

    Twenty conditions make 190 pairs, so a pair's fits are made only when asked for, and once.
    """

    design: Design
    schedules: Schedules
    guards: Callable[[], Guards]
    stratum: Array
    _timetables: dict[Cell, Timetable] = field(default_factory=dict)
    _gaps: dict[tuple[Pair, int], Estimate] = field(default_factory=dict)
    _effects: dict[str, dict[tuple[Pair, int], Effect]] = field(default_factory=dict)

    @property
    def count(self) -> int:
        return int(self.stratum.max()) + 1

    @cached_property
    def _cells(self) -> Cells:
        return Cells(self.design, self.stratum)

    def _timetable(self, cell: Cell) -> Timetable:
        if cell not in self._timetables:
            self._timetables[cell] = self.schedules.timetable(cell.tests)
        return self._timetables[cell]

    def _observe(self, pair: Pair, stratum: int) -> Evidence:
        first, second = (self.design.conditions[code] for code in pair)
        sides = self._cells.sides(pair, stratum)
        raw_gap = Estimate(AsRun(sides).raw_gap(), np.inf, 1)
        if obstacle := first_obstacle(self.design, sides):
            return Evidence(first, second, raw_gap, obstacle)
        timetables = [self._timetable(side) for side in sides]
        return Evidence(
            first,
            second,
            raw_gap,
            same_schedule=self.schedules.are_the_same([side.tests for side in sides]),
            overlap=timetables[0].overlaps(timetables[1]),
            timetables=timetables,
        )

    @cached_property
    def _observed(self) -> dict[tuple[Pair, int], Evidence]:
        """All the evidence that needs no fit."""
        return {
            (pair, stratum): self._observe(pair, stratum)
            for pair in self.design.pairs
            for stratum in range(self.count)
        }

    def _can_be_adjusted(self, pair: Pair, stratum: int) -> bool:
        evidence = self._observed[pair, stratum]
        return not evidence.obstacle and evidence.overlap

    def _needs_models(self, pair: Pair, stratum: int) -> bool:
        return (
            self._can_be_adjusted(pair, stratum) and not self._observed[pair, stratum].same_schedule
        )

    @cached_property
    def _modelled_pairs(self) -> list[list[Pair]]:
        """Those that need models, grouped by the tests that they share."""
        groups = defaultdict(list)
        for pair in self.design.pairs:
            if any(self._needs_models(pair, stratum) for stratum in range(self.count)):
                groups[self.design.shared_occasions(pair).tobytes()].append(pair)
        return list(groups.values())

    def _fits(self) -> list[Crossed]:
        return self.guards().fits if self._modelled_pairs else []

    def _linearized(self, fit: Crossed) -> Iterator[tuple[Adjusted, list[Pair]]]:
        """One at a time, as they are large."""
        for pairs in self._modelled_pairs:
            shared = self.design.shared_occasions(pairs[0])
            stratum = _counting_shared(self.design, self.stratum, shared)
            yield Adjusted(fit, self.design, stratum, self.guards().curves), pairs

    def _effects_under(self, fit: Crossed) -> dict[tuple[Pair, int], Effect]:
        if fit.model.name not in self._effects:
            self._effects[fit.model.name] = {
                (pair, stratum): adjusted.effect(pair, self._cells.sides(pair, stratum), stratum)
                for adjusted, pairs in self._linearized(fit)
                for pair in pairs
                for stratum in range(self.count)
                if self._needs_models(pair, stratum)
            }
        return self._effects[fit.model.name]

    def _evidence(self, pair: Pair, stratum: int, most_models: int | None) -> Evidence:
        key = pair, stratum
        evidence = self._observed[key]
        if evidence.obstacle:
            return evidence
        if key not in self._gaps:
            self._gaps[key] = AsRun(self._cells.sides(*key)).estimate([1, -1])
        fits = self._fits()[:most_models] if self._needs_models(*key) else []
        effects = {fit.model.name: self._effects_under(fit)[key] for fit in fits}
        return replace(evidence, gap=self._gaps[key], effects=effects)

    def judgements(
        self, stratum: int, pairs: Sequence[Pair] | None = None, most_models: int | None = None
    ) -> list[Judgement]:
        """On these `pairs`, by default all. `most_models` takes only the best few guards."""
        pairs = self.design.pairs if pairs is None else pairs
        return verdict.judge([self._evidence(pair, stratum, most_models) for pair in pairs])

    def has_obstacle(self, pair: Pair, stratum: int) -> bool:
        return bool(self._observed[pair, stratum].obstacle)

    def interactions(self) -> list[Interaction]:
        """For every pair of conditions and every pair of strata, as one family of tests."""
        cases = [
            (pair, strata)
            for pair in self.design.pairs
            for strata in combinations(range(self.count), 2)
        ]
        under_models = defaultdict(list)
        for adjusted, pairs in chain.from_iterable(map(self._linearized, self._fits())):
            for pair, strata in cases:
                if pair in pairs and all(self._can_be_adjusted(pair, each) for each in strata):
                    one, other = (
                        adjusted.effect(pair, self._cells.sides(pair, s), s) for s in strata
                    )
                    change = adjusted.linear.estimate(one.gradient - other.gradient)
                    change = change._replace(value=one.advantage - other.advantage)
                    under_models[pair, strata].append(verdict.tested(change))

        observed = [self._observed_interaction(*case) for case in cases]
        allowed: list[Answer | None] = []
        for (pair, strata), as_run in zip(cases, observed, strict=True):
            if all(self._observed[pair, each].same_schedule for each in strata):
                allowed.append(as_run)
            elif under_models[pair, strata]:
                allowed.append(verdict.across_models(under_models[pair, strata]))
            else:
                allowed.append(None)
        unknown = [np.nan] * len(cases)
        return [
            Interaction(*case, as_run, verdict.blaming_the_schedule(adjusted, as_run))
            for case, as_run, adjusted in zip(
                cases,
                verdict.with_verdicts(observed, unknown),
                verdict.with_verdicts(allowed, unknown),
                strict=True,
            )
        ]

    def _observed_interaction(self, pair: Pair, strata: Sequence[int]) -> Answer | None:
        if any(self.has_obstacle(pair, each) for each in strata):
            return None
        cells = [side for each in strata for side in self._cells.sides(pair, each)]
        return verdict.tested(AsRun(cells).estimate([1, -1, -1, 1]))
