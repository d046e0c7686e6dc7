"""The controls under Memory, and the guesses that their values stand for."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rbitlab.aliases import Params
from rbitlab.errors import require
from rbitlab.memory.catalog import CATALOG
from rbitlab.memory.model import Model
from rbitlab.memory.param import Param
from rbitlab.planning.guesses import Guess, Preset
from rbitlab.planning.presets import TERMS, VOCABULARY
from rbitlab.widgets.controls import Choice, Control, Toggle
from rbitlab.widgets.planner.kinds import Hidden, Unbounded

MODELS = {model.name: model for model in CATALOG}
POINTS, PARAMETERS = "Points of recall", "The model's parameters"


def _gap(param: Param, first: float, second: float) -> float:
    """The second value less the first, in decades for a parameter that is shown in them."""
    return float(np.log10(second) - np.log10(first) if param.decades else second - first)


def _one_digit(value: float) -> float:
    return float(f"{value:.1g}")


def _value_label(param: Param) -> str:
    return f"{param.letter} {param.meaning}"


def _gap_label(param: Param) -> str:
    return f"{param.label}, second minus first"


def _parameter_controls(model: Model, param: Param) -> dict[str, Control]:
    """Its value for the first technique, its change for the second, and its two SDs."""
    low, high = map(float, param.slider)
    widest_gap = _gap(param, low, high) / 4
    gap = _one_digit(widest_gap / 5) if param.name == model.varying[0] else 0.0
    widest_sd = round(param.width / 4, 2)
    sd = _one_digit(param.width / 25) if param.name in model.varying else 0.0
    # The SDs are on the fitting scale, which for a bounded parameter is not the one shown.
    fitted_as_shown = param.decades or not np.isfinite(param.bounds).any()
    scale = param.label if fitted_as_shown else f"{param.letter} (log scale)"

    name = f"{model.name}_{param.name}"
    shown: dict[str, list[Any]] = {"model": [model.name]}
    people = Unbounded(
        0.0, widest_sd, least=0, default=sd, label=f"SD of {scale} between people", when=shown
    )
    items = replace(people, default=0.0, label=f"SD of {scale} between items")
    return {
        name: Unbounded(
            low,
            high,
            log=param.decades,
            default=param.default,
            label=_value_label(param),
            when=shown,
        ),
        f"{name}_gap": Unbounded(
            -widest_gap,
            widest_gap,
            least=-100,
            most=100,
            default=gap,
            label=_gap_label(param),
            when=shown | {"effect": [PARAMETERS]},
        ),
        f"{name}_sd": people,
        f"{name}_item_sd": items,
    }


def memory_controls() -> dict[str, Control]:
    """At each model's own defaults, with items alike and no rivals."""
    controls: dict[str, Control] = {"model": Choice(MODELS)}
    for model in CATALOG:
        for param in model.params:
            controls |= _parameter_controls(model, param)
    for name in MODELS:
        others = [other for other in MODELS if other != name]
        controls[f"{name}_rival"] = Toggle(label=f"Also plan under {name}", when={"model": others})
    return controls | {"source": Hidden(max_length=400)}


def _require_in_bounds(param: Param, value: float, control: str) -> None:
    low, high = param.bounds
    side = f"above {low:g}" if value <= low else f"below {high:g}"
    require(
        low < value < high,
        f"“{control}” makes {param.letter} {value:.3g}, and it must stay {side}. Change it, "
        "under Memory.",
    )


def _read_guess(model: Model, values: Mapping[str, Any]) -> Guess:
    def by_parameter(ending: str) -> dict[str, float]:
        return {name: values[f"{model.name}_{name}{ending}"] for name in model.names}

    params = by_parameter("")
    for param in model.params:
        _require_in_bounds(param, params[param.name], _value_label(param))
    spread, item_spread = (
        {name: sd for name, sd in by_parameter(ending).items() if sd}
        for ending in ("_sd", "_item_sd")
    )
    return Guess(model, params, spread, item_spread)


def _values_of(guess: Guess) -> dict[str, float]:
    values = {}
    for name in guess.model.names:
        control = f"{guess.model.name}_{name}"
        values[control] = float(guess.params[name])
        values[f"{control}_sd"] = float((guess.spread or {}).get(name, 0))
        values[f"{control}_item_sd"] = float((guess.item_spread or {}).get(name, 0))
    return values


def _signed(source: str, guess: Guess) -> str:
    """A source is true of these very values, so it is kept with their checksum."""
    return f"{zlib.crc32(repr(_values_of(guess)).encode()):08x} {source}"


def _source(guess: Guess, signed: str) -> str:
    source = signed.partition(" ")[2]
    if source and _signed(source, guess) == signed:
        return source
    for preset in (VOCABULARY, TERMS):
        if any(_values_of(own) == _values_of(guess) for own in preset.guesses):
            return preset[guess.model].source
    return ""


def read_guesses(values: Mapping[str, Any]) -> list[Guess]:
    """The chosen model's, then its rivals'."""
    chosen = values["model"]
    main = _read_guess(chosen, values)
    rivals = [model for model in CATALOG if model is not chosen and values[f"{model.name}_rival"]]
    main = replace(main, source=_source(main, values["source"]))
    return [main, *(_read_guess(model, values) for model in rivals)]


def read_second_technique(values: Mapping[str, Any]) -> Params:
    model, second = values["model"], {}
    for param in model.params:
        name = f"{model.name}_{param.name}"
        value, gap = values[name], values[f"{name}_gap"]
        second[param.name] = value * 10**gap if param.decades else value + gap
        _require_in_bounds(param, second[param.name], _gap_label(param))
    return second


def guess_values(guesses: Sequence[Guess]) -> dict[str, Any]:
    """The reverse of `read_guesses`. The first is ticked too, in case another is chosen."""
    main = guesses[0]
    planned_on = [guess.model.name for guess in guesses] if len(guesses) > 1 else []
    values: dict[str, Any] = {f"{name}_rival": name in planned_on for name in MODELS}
    for guess in guesses:
        values |= _values_of(guess)
    source = _signed(main.source, main) if main.source else ""
    return values | {"model": main.model.name, "source": source}


def preset_values(preset: Preset, model: Model) -> dict[str, Any]:
    return guess_values(preset.guesses) | {"model": model.name}


def gap_values(model: Model, first: Params, second: Params) -> dict[str, float]:
    """The reverse of `read_second_technique`, without the rounding that it brought."""
    return {
        f"{model.name}_{param.name}_gap": round(
            _gap(param, first[param.name], second[param.name]), 12
        )
        for param in model.params
    }
