"""What a plan takes memory to be like: from typed-in values, a pilot's fit, or a preset."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from rbitlab.aliases import Array, Params
from rbitlab.errors import InputError, require
from rbitlab.inference.crossed import ITEMS, PEOPLE, Crossed
from rbitlab.inference.results import Fit, Population
from rbitlab.memory.model import Model, checked_model
from rbitlab.planning.fisher import trial_information
from rbitlab.study.trials import Table
from rbitlab.text import Printable

Spread: TypeAlias = Mapping[str, float]


@dataclass(frozen=True, eq=False)
class Guess:
    """One model's account of the first technique. A spread of None stands for the usual one.

    `covariance` is the uncertainty of `params` on the fitting scale. `source` ends the sentence
    "The values come from".
    """

    model: Model
    params: Params
    spread: Spread | None = None
    item_spread: Spread | None = None
    covariance: Array | None = None
    source: str = ""


@dataclass(frozen=True, eq=False, repr=False)
class Preset(Printable):
    """Several models' fits to one real study, to plan on in place of a pilot."""

    source: str
    guesses: Sequence[Guess]

    def __getitem__(self, model: Model) -> Guess:
        for guess in self.guesses:
            if guess.model.same_as(model):
                return replace(guess, source=f"a fit to {self.source}")
        known = ", ".join(guess.model.name for guess in self.guesses)
        raise InputError(f"This preset has no fit of {model.name}. Use one of {known}.")

    def headline(self) -> str:
        return f"Fits to {self.source}."

    def summary(self) -> pd.DataFrame:
        rows = {
            guess.model.name: pd.DataFrame(
                {"value": guess.params, "spread": guess.spread, "item_spread": guess.item_spread}
            )
            for guess in self.guesses
        }
        return pd.concat(rows, names=["model", "parameter"]).fillna(0)


Basis: TypeAlias = Params | Fit | Preset
Rivals: TypeAlias = Sequence[Fit | Guess | tuple[Model, Params]]


def _independent_sds(
    model: Model, x: Array, population: Population | None, table: Table
) -> Spread | None:
    """A plan draws each parameter on its own, though in a fit they may offset each other.

    So the SDs are scaled to vary the mean predictor of the pilot's tests as much as the fit does.
    """
    if population is None:
        return None
    slopes = trial_information(model, list(x), table.history).jacobian.mean(-1)
    slopes = slopes[[model.index(name) for name in population.names]]
    together = slopes @ population.covariance @ slopes
    apart = slopes**2 @ population.covariance.diagonal()
    scale = np.sqrt(together / apart) if apart > 0 else 1.0
    return {name: float(scale * sd) for name, sd in population.spread.items()}


def _fitted(
    model: Model, x: Array, covariance: Array, populations: list[Population | None], table: Table
) -> Guess:
    size = len(model.params)
    params = {name: float(value) for name, value in model.to_natural(list(x[:size])).items()}
    people, items = (_independent_sds(model, x[:size], each, table) for each in populations)
    return Guess(model, params, people, items, covariance[:size, :size], "a fit to a pilot")


def guess_of_fit(fit: Fit) -> Guess:
    fit.model.require_accuracy_alone()
    populations = [fit.population, fit.item_population]
    return _fitted(fit.model, fit.x, fit.x_covariance, populations, fit.table)


def guess_of_rival(fit: Crossed) -> Guess:
    populations = [fit.population(PEOPLE), fit.population(ITEMS)]
    return _fitted(fit.model, fit.mixed.x, fit.covariance, populations, fit.setting.table)


def _as_guess(rival: Any) -> Guess:
    if isinstance(rival, Guess):
        return rival
    if isinstance(rival, Fit):
        return guess_of_fit(rival)
    require(
        isinstance(rival, list | tuple) and len(rival) == 2 and isinstance(rival[0], Model),
        "Give each rival as a fit, or as a model with its parameters: (rb.ACTR, rb.ACTR.defaults).",
    )
    return Guess(*rival)


def _own_rivals(model: Model, basis: Basis) -> list[Guess]:
    found: Sequence[Guess] = []
    if isinstance(basis, Preset):
        found = basis.guesses
    elif isinstance(basis, Fit):
        found = [guess_of_rival(candidate.fit) for candidate in basis.adequacy.plausible]
    return [guess for guess in found if guess.model.name != model.name]


def guesses_of(
    model: Model,
    basis: Basis,
    spread: Spread | None,
    item_spread: Spread | None,
    rivals: Rivals | None,
) -> list[Guess]:
    """From the arguments of `power` or `optimize_schedule`: the main guess, then its rivals."""
    checked_model(model).require_accuracy_alone()
    if isinstance(basis, Fit):
        require(basis.model.same_as(model), f"Give a fit of {model.name} itself.")
        main = guess_of_fit(basis)
    else:
        main = basis[model] if isinstance(basis, Preset) else Guess(model, basis)
    model.one_point(main.params)
    model.spread_of(spread)
    model.spread_of(item_spread, "item_spread")
    require(rivals is None or isinstance(rivals, list | tuple), "Give the rivals as a list.")
    others = _own_rivals(model, basis) if rivals is None else [_as_guess(each) for each in rivals]
    names = [guess.model.name for guess in (main, *others)]
    require(len(set(names)) == len(names), f"Give each model once, not {', '.join(names)}.")

    if spread is not None and not spread and item_spread is None:
        item_spread = {}
    for name, given in (("spread", spread), ("item_spread", item_spread)):
        change: dict[str, Any] = {name: given}
        if given is not None:
            main = replace(main, **change)
        if given is not None and not given:  # only "alike" means the same in every model
            others = [replace(guess, **change) for guess in others]
    return [main, *others]
