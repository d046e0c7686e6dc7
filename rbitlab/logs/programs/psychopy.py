"""PsychoPy gives each component of a trial its own columns. They are gathered into one a role."""

import re

import pandas as pd

from rbitlab.logs.cells import labels
from rbitlab.logs.dates import looks_dated, read_dates
from rbitlab.logs.layout import Layout
from rbitlab.logs.programs.program import Program

_NOT_THE_ITEM = re.compile(
    r"pause|wait|(?<![a-z])(rest|iti|isi|fb)|break|blank|fix|feedback|instr|delay", re.I
)


def _prepare(layout: Layout) -> None:
    layout.cells = layout.cells.drop(columns=_copies_under_loops(layout.cells))
    for name in layout.cells.filter(regex=r"\.rt$"):
        layout.cells[name] = labels(layout.cells[name], _first_press)
    for name in layout.cells.filter(regex=r"^(date|expStart|thisRow\.t)$|\.started$"):
        if looks_dated(labels(layout.cells[name].head(1000), _as_iso)):
            layout.cells[name] = labels(layout.cells[name], _as_iso)

    scored = [name.removesuffix(".corr") for name in layout.cells.filter(regex=r"\.corr$")]
    outcomes = _read(layout, [f"{name}.corr" for name in scored])
    gathered = {"trial onset": _onsets(layout, scored)}
    if outcomes.count(axis=1).max() == 1:
        gathered["any *.corr"] = outcomes.max(axis=1)
        gathered["any *.rt"] = _read(layout, [f"{name}.rt" for name in scored]).max(axis=1)
    layout.cells = pd.concat(
        [layout.cells, pd.DataFrame(gathered).dropna(axis=1, how="all")], axis=1
    )


def _copies_under_loops(cells: pd.DataFrame) -> list[str]:
    """Since 2024.2, key_resp.corr is written again as trials.key_resp.corr."""
    return [name for name in cells if name.count(".") > 1 and name.split(".", 1)[1] in cells]


def _first_press(text: str) -> str:
    """A component that stores all keys writes a list of response times."""
    return text.strip("[]").split(",")[0] if text.startswith("[") else text


def _as_iso(text: str) -> str:
    """From 2026-03-02_10h00.00.000, 2026-03-02_10:00:03 or, before 2022, 2021_Mar_04_1011."""
    text = re.sub(r"^(\d{4})_([A-Za-z]{3})_(\d\d)_(\d\d)(\d\d)$", r"\3 \2 \1 \4:\5", text)
    return re.sub(r"(?<=-\d\d)[_ ](\d\d)[h:](\d\d)[.:](\d\d)", r" \1:\2:\3", text)


def _read(layout: Layout, names: list[str]) -> pd.DataFrame:
    found = {}
    for name in filter(layout.cells.__contains__, names):
        if looks_dated(layout.cells[name]):
            found[name] = read_dates(layout.cells[name], layout.options)
        else:
            found[name] = layout.numbers(name)[0]
    return pd.DataFrame(found, layout.cells.index, dtype=float)


def _onsets(layout: Layout, scored: list[str]) -> pd.Series:
    """When the scored component started, or else the row's last one.

    A row begins with whatever wait or rest came before its trial, and so does thisRow.t.
    """
    started = _read(layout, list(layout.cells.filter(regex=r"\.started$|^thisRow\.t$")))
    answers = started.filter([f"{name}.started" for name in scored]).max(axis=1)
    # Online, a component's start counts from its routine's, and so is no clock.
    if not (answers.dropna().diff().dropna() > 0).mean() > 0.7:
        answers[:] = float("nan")
    shown = started[[name for name in started if not _NOT_THE_ITEM.search(name)]]
    return answers.fillna(shown.max(axis=1)).fillna(started.max(axis=1))


PSYCHOPY = Program(
    "PsychoPy",
    signs=("psychopyversion", "thisrowt", "trialsthisn"),
    unit="s",
    first={"correct": r"anycorr .+\.corr", "rt": r"anyrt .+\.rt", "response": r".+\.(keys|text)"},
    only={"time": "trialonset time timestamp onset", "date": "expstart date"},
    prepare=_prepare,
)
