"""A lesson's outputs as plain data, which the template `reading.html` lays out."""

import base64
from typing import Any

import ipywidgets

from rbitlab.errors import InputError
from rbitlab.text import number, with_minus_signs
from rbitlab.widgets.answers import HandIn
from rbitlab.widgets.base import Download
from rbitlab.widgets.controls import Choice, Control, Seed, Upload
from rbitlab.widgets.exercises import Exercise
from rbitlab.widgets.explorer import Explorer
from rbitlab.widgets.folds import Fold
from rbitlab.widgets.markdown import markdown_html

# Its "kind" tells the template how to show it.
Part = dict[str, Any]
_WIDGET = "application/vnd.jupyter.widget-view+json"


def prose(markdown: str) -> Part:
    return {"kind": "prose", "html": markdown_html(markdown, as_a_cell=True)}


def output_parts(bundle: dict[str, Any]) -> list[Part]:
    """One output of a cell, in the richest of its formats that needs no kernel."""
    if _WIDGET in bundle:
        reference = f"IPY_MODEL_{bundle[_WIDGET]['model_id']}"
        return _widget_parts(ipywidgets.widget_serialization["from_json"](reference, None))
    for form in ("text/html", "image/svg+xml"):
        if form in bundle:
            return [{"kind": "markup", "html": bundle[form]}]
    for form in ("text/markdown", "text/latex"):
        if form in bundle:
            return [prose(bundle[form])]
    if picture := bundle.get("image/png"):
        encoded = picture if isinstance(picture, str) else base64.b64encode(picture).decode()
        return [{"kind": "picture", "png": encoded, "text": bundle.get("text/plain", "")}]
    return [{"kind": "printed", "text": bundle.get("text/plain", "")}]


def _widget_parts(widget: object) -> list[Part]:
    match widget:
        case str():
            return [{"kind": "prose", "html": markdown_html(widget)}]
        case Explorer():
            return [{"kind": "explorer", "spec": widget.spec, "states": _states(widget)}]
        case Exercise():
            return [{"kind": "exercise", "spec": widget.spec}]
        case Fold():
            inside = [part for each in widget.open() for part in _widget_parts(each)]
            return [{"kind": "fold", "title": widget.title, "parts": inside}]
        case ipywidgets.Box():
            return [part for child in widget.children for part in _widget_parts(child)]
        case ipywidgets.HTML() | ipywidgets.HTMLMath():
            return [{"kind": "markup", "html": widget.value}]
        case Download() | HandIn():
            return []
    return [{"kind": "live_only"}]


def _states(explorer: Explorer) -> list[dict[str, Any]]:
    """The explorer as it opens and at each preset. A preset that it opens on lends its name."""
    opening = {
        name: value for name, value in explorer.values.items() if explorer.controls[name].linked
    }
    alternatives = explorer.presets or _each_option(explorer)
    presets = {title: opening | given for title, given in alternatives.items()}
    first = next((title for title in presets if presets[title] == opening), "Opening settings")
    presets.pop(first, None)
    states = [_state(explorer, first, {})]
    states += [_state(explorer, title, values) for title, values in presets.items()]
    if presets:  # Later panels may build on this one's result.
        _run(explorer, opening)
    return states


def _each_option(explorer: Explorer) -> dict[str, dict[str, Any]]:
    """The options of a panel whose only control is a menu, which then stand in for presets."""
    controls = [each for each in explorer.controls.items() if not isinstance(each[1], Seed)]
    if len(controls) != 1:
        return {}
    name, menu = controls[0]
    if not isinstance(menu, Choice):
        return {}
    return {option: {name: option} for option in menu.options}


def _run(explorer: Explorer, values: dict[str, Any]) -> str:
    """The study's refusal of these settings, if it has one."""
    try:
        explorer.set(**{name: values[name] for name in values.keys() & explorer.controls}).wait()
    except InputError as refusal:
        return str(refusal)
    return ""


def _state(explorer: Explorer, title: str, values: dict[str, Any]) -> dict[str, Any]:
    refusal = _run(explorer, values)
    settings = [
        (control.label, _as_read(control, explorer.values[name]))
        for name, control in explorer.controls.items()
        if _is_on_show(control, explorer.values)
    ]
    state = {"title": title, "settings": settings, "refusal": refusal}
    if refusal or explorer.shown["empty"]:
        return state
    return state | {
        "shown": explorer.shown,
        "numbers": explorer.on_numbers() if explorer.spec["numbers"] else "",
        "document": explorer.on_document()["json"],
    }


def _is_on_show(control: Control, values: dict[str, Any]) -> bool:
    chosen = (str(values.get(name)) in map(str, allowed) for name, allowed in control.when.items())
    return all(chosen) and not isinstance(control, Upload)


def _as_read(control: Control, value: Any) -> str:
    if isinstance(value, bool):
        return "Yes" if value else "No"
    if isinstance(value, str) or isinstance(control, Seed):
        return str(value)
    numbers = ", ".join(map(number, value if isinstance(value, list) else [value]))
    return with_minus_signs(f"{numbers} {getattr(control, 'unit', '')}".strip())
