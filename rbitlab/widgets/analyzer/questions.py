"""The reading options as controls, and the reader's questions in the page's own terms."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from rbitlab.logs import Preview
from rbitlab.logs.columns import LABELS
from rbitlab.logs.options import OPTIONS, as_list, as_typed, form_of, from_typed
from rbitlab.logs.questions import Remedy
from rbitlab.widgets.controls import Choice, Control, Text

_OPTIONS_FOLD, _COLUMNS_FOLD = "More about the log", "Change the columns"
_FEEDBACK = {"Not said": "", "Yes: the answer is shown": "yes", "No: there is no feedback": "no"}
_ROLES = {
    "rt": "response time",
    "correct": "outcome",
    "gap": "time since the item's last trial",
    "feedback": "feedback shown",
}
_EXAMPLES = ("keep", "drop", "outcomes", "time_unit_of")


def option_controls() -> dict[str, Control]:
    """Folded away until a question needs them, except feedback, which few logs state."""
    controls: dict[str, Control] = {}
    for name, option in OPTIONS.items():
        if name == "refresh_on_failure":
            controls[name] = Choice(_FEEDBACK, label=option.label, linked=False)
        elif name != "columns":
            if callable(option.answers):
                control: Control = Text(max_length=20_000)
            else:
                control = Choice({"Automatic": ""} | {answer: answer for answer in option.answers})
            label = f"{option.label} ({form_of(option)})" if name in _EXAMPLES else option.label
            controls[name] = replace(control, label=label, group=_OPTIONS_FOLD, linked=False)
    return controls


def _column_labels(role: str) -> dict[str, str]:
    """A role's controls and their labels. A label may be made of two columns."""
    labels = {f"column_{role}": f"Column for {_ROLES.get(role, role)}"}
    if role in LABELS:
        labels[f"second_{role}"] = f"Second column for {role}"
    return labels


def column_controls(look: Preview) -> dict[str, Control]:
    columns = {f"“{name}”": name for name in look.cells}
    controls: dict[str, Control] = {}
    for role in look.columns:
        for name, label in _column_labels(role).items():
            automatic = {"Automatic": ...} if name.startswith("column") else {}
            options = automatic | {"None": None} | columns
            controls[name] = Choice(options, label=label, group=_COLUMNS_FOLD, linked=False)
    return controls


def chosen_columns(values: Mapping[str, Any], look: Preview) -> dict[str, Any]:
    """The option `columns`, as the controls stand."""
    chosen = {}
    for role, guessed in look.columns.items():
        first, second = values.get(f"column_{role}", ...), values.get(f"second_{role}")
        if second:
            chosen[role] = [name for name in (guessed if first is ... else first, second) if name]
        elif first is not ...:
            chosen[role] = first
    return chosen


def chosen_options(values: Mapping[str, Any]) -> dict[str, Any]:
    return from_typed({name: value for name, value in values.items() if name in OPTIONS})


def _column_settings(remedy: Remedy) -> Iterator[tuple[str, str, Any]]:
    """The name, label and value of each control that a remedy about columns sets."""
    for role, names in remedy.value.items():
        for (name, label), value in zip(_column_labels(role).items(), as_list(names), strict=False):
            yield name, label, value


def controls_for(remedy: Remedy) -> list[str]:
    """The names of the controls that carry out a remedy."""
    if remedy.option == "columns":
        return [name for name, _, _ in _column_settings(remedy)]
    return [remedy.option]


def on_the_page(remedy: Remedy) -> str:
    """A remedy as something to do with the controls."""
    if remedy.option == "columns":
        return " and ".join(
            f"choose the “{label}”" if value is ... else f"set “{label}” to “{value}”"
            for _, label, value in _column_settings(remedy)
        )
    option = OPTIONS[remedy.option]
    if remedy.value is ...:
        return f"{'fill in' if callable(option.answers) else 'answer'} “{option.label}”"
    answer = as_typed(remedy.option, remedy.value)
    if callable(option.answers):
        return f"type “{answer}” under “{option.label}”"
    return f"choose “{answer}” under “{option.label}”"
