"""One model's account of every technique in a planned study, with its people and its items."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from rbitlab.aliases import Array, Params, Theta
from rbitlab.errors import require
from rbitlab.inference.crossed import level_parameters
from rbitlab.memory.checks import is_number
from rbitlab.memory.links import survival
from rbitlab.memory.model import Model
from rbitlab.planning.design import MAX_TECHNIQUES, ORDERS, Design
from rbitlab.planning.fisher import information, trial_information
from rbitlab.planning.guesses import Guess
from rbitlab.study.schedule import Schedule

# The usual SDs of Weibull's log10 α, between those of the two presets' data.
USUAL_PEOPLE, USUAL_ITEMS = 0.3, 0.25
_MEAN_RECALL_TESTS = 20_000  # the work spent on one average over people and items
_WIDEST_SHIFT = 30.0  # of the predictor: beyond it, recall is 0 or 1


class Effect(NamedTuple):
    """How the other techniques differ from the first: in parameters, or else in `points`."""

    versus: Sequence[Params] = ()
    points: Sequence[float] = ()

    @classmethod
    def of(cls, versus: Any, points: Any) -> "Effect":
        """From the arguments of `power` or `optimize_schedule`."""
        require(versus is None or points is None, "Give either versus or points, not both.")
        by_parameters, by_points = _as_list(versus), _as_list(points)
        require(
            all(isinstance(each, Mapping) for each in by_parameters),
            "Give versus as the second technique's parameters by name, such as {'alpha': 0.02}. "
            "For a difference in recall, give points.",
        )
        require(
            all(is_number(each) and abs(each) < 100 for each in by_points),
            "Give points as the second technique's lead in recall: 10 for 60% against 50%.",
        )
        effect = cls(by_parameters, by_points)
        require(effect.techniques <= MAX_TECHNIQUES, f"The limit is {MAX_TECHNIQUES} techniques.")
        return effect

    @property
    def techniques(self) -> int:
        return 1 + len(self.versus) + len(self.points)

    def changes(self, params: Params) -> bool:
        """Whether any technique differs from one with these `params`."""
        return any(self.points) or any({**params, **own} != dict(params) for own in self.versus)


def _as_list(given: Any) -> list[Any]:
    if given is None:
        return []
    return list(given) if isinstance(given, list | tuple) else [given]


def normal_strata(count: int, dimensions: int, rng: np.random.Generator) -> Array:
    """[draw, dimension]: a Latin hypercube whose columns have exactly mean 0 and variance 1."""
    quantiles = ndtri((np.arange(count) + 0.5) / count)
    quantiles /= quantiles.std() or 1
    return rng.permuted(np.tile(quantiles[:, None], dimensions), axis=0)


def shifted(theta: Array, people: Array, items: Array | None = None) -> Theta:
    """Parameters for [person, test], from departures [person, param] and [..., test, param].

    One that nobody departs from stays a number, which saves the model most of its work.
    """
    parameters: list[Any] = []
    for index, x in enumerate(theta):
        if items is not None and items[..., index].any():
            parameters.append(x + people[:, [index]] + items[..., index])
        else:
            parameters.append(x + people[:, [index]] if people[:, index].any() else x)
    return parameters


def _level_step(model: Model, theta: Array, schedule: Schedule) -> Array:
    """The change in the parameters that raises the schedule's mean predictor by 1."""
    level = level_parameters(model)[0]
    jacobian = trial_information(model, list(theta), schedule.traces().history()).jacobian
    slope = jacobian[level].mean()
    require(
        np.isfinite(slope) and slope != 0,
        f"On this schedule, {model.names[level]} does not change {model.name}'s recall. "
        "Check the parameters' values.",
    )
    return np.eye(len(theta))[level] / slope


def _usual_spread(model: Model, theta: Array, schedule: Schedule, decades: float) -> Array:
    """SDs that vary recall near 50% as much as `decades` of Weibull's α do."""
    link = type(model.recall)
    in_recall = decades * np.log(10) * survival.slope(survival.inverse(np.array(0.5)))
    in_predictor = in_recall / link.slope(link.inverse(np.array(0.5)))
    return np.abs(in_predictor * _level_step(model, theta, schedule))


@dataclass(frozen=True, eq=False)
class Scenario:
    """All values are on the fitting scale. `people` and `items` are SDs, by parameter."""

    guess: Guess
    techniques: Array  # [technique, parameter]
    people: Array
    items: Array

    @classmethod
    def of_first_technique(cls, guess: Guess, design: Design) -> "Scenario":
        model, schedule = guess.model, design.schedules[0]
        theta = model.one_point(guess.params)
        people, items = (
            _usual_spread(model, theta, schedule, usual) if sds is None else model.spread_of(sds)
            for sds, usual in ((guess.spread, USUAL_PEOPLE), (guess.item_spread, USUAL_ITEMS))
        )
        # A study of one item is about that item, which is taken to be the median one.
        return cls(guess, theta[np.newaxis], people, items * (design.items > 1))

    @property
    def model(self) -> Model:
        return self.guess.model

    @property
    def params(self) -> list[dict[str, float]]:
        """Each technique's parameters, on the natural scale."""
        first = self.techniques[0]
        found = []
        for theta in self.techniques:
            # What the user gave is kept as given, without the rounding of a round trip.
            changed = {
                param.name: float(param.to_natural(x))
                for param, x, own in zip(self.model.params, theta, first, strict=True)
                if x != own
            }
            given = {name: float(self.guess.params[name]) for name in self.model.names}
            found.append(given | {name: float(f"{x:.14g}") for name, x in changed.items()})
        return found

    def _by_name(self, sds: Array) -> dict[str, float]:
        return {name: float(sd) for name, sd in zip(self.model.names, sds, strict=True) if sd}

    @property
    def spread(self) -> dict[str, float]:
        return self._by_name(self.people)

    @property
    def item_spread(self) -> dict[str, float]:
        return self._by_name(self.items)

    def mean_recall(self, design: Design, technique: int, theta: Array | None = None) -> float:
        """Over people, items and the tests that count. `theta` replaces the technique's own."""
        tests = design.schedules[technique].tests
        count = ORDERS * int(np.clip(_MEAN_RECALL_TESTS // tests // ORDERS, 2, 16))
        rng = np.random.default_rng(0)
        departures = np.hypot(self.people, self.items) * normal_strata(count, len(self.people), rng)
        own = shifted(self.techniques[technique] if theta is None else theta, departures)
        recall = design.recall(technique, self.model, own, rng.random((count, tests)), rng)
        return float(recall[:, design.counted[technique]].mean())

    def lowest_recall(self, design: Design) -> float:
        """On any test with any technique, for the median participant and item."""
        each = zip(self.params, design.schedules, design.chances, strict=True)
        return min(
            float(information(self.model, params, schedule, chance=chance).recall.min())
            for params, schedule, chance in each
        )

    def points(self, design: Design) -> list[float]:
        """Each other technique's lead in mean recall, were it run just as the first is."""
        first, *others = (self.mean_recall(design, 0, theta) for theta in self.techniques)
        return [100 * (other - first) for other in others]

    def _with_lead(self, points: float, design: Design) -> Array:
        from scipy.optimize import brentq

        first = self.techniques[0]
        if not points:
            return first
        step = _level_step(self.model, first, design.schedules[0])
        base = self.mean_recall(design, 0)

        def miss(shift: float) -> float:
            return self.mean_recall(design, 0, first + shift * step) - base - points / 100

        reach = next((x for x in (1, 4, _WIDEST_SHIFT) if miss(-x) * miss(x) < 0), 0)
        require(
            reach,
            f"Under {self.model.name}, recall averages {base:.0%} with the first technique, so "
            f"another cannot be {abs(points):.3g} points {'higher' if points > 0 else 'lower'}. "
            "Ask for a smaller difference, or change the delays.",
        )
        return first + brentq(miss, -reach, reach, xtol=1e-4) * step

    def with_effect(self, effect: Effect, design: Design) -> "Scenario":
        others = [self.model.one_point({**self.guess.params, **own}) for own in effect.versus]
        others += [self._with_lead(points, design) for points in effect.points]
        return replace(self, techniques=np.array([self.techniques[0], *others]))


def scenarios_of(guesses: Sequence[Guess], effect: Effect, design: Design) -> list[Scenario]:
    """One for each guess. The rivals' techniques differ by as many points as the first guess's."""
    main, *rivals = (Scenario.of_first_technique(guess, design) for guess in guesses)
    main = main.with_effect(effect, design)
    if rivals and effect.versus:
        effect = Effect(points=main.points(design))
    return [main, *(rival.with_effect(effect, design) for rival in rivals)]
