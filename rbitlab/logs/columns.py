"""Stage 1: which column plays which role."""

import pandas as pd

from rbitlab.errors import InputError
from rbitlab.logs import names
from rbitlab.logs.cells import BOOLEANS, MISSING, as_text, as_word, labels, words
from rbitlab.logs.dates import looks_dated, looks_like_times_of_day
from rbitlab.logs.layout import Layout
from rbitlab.logs.phrases import listed
from rbitlab.logs.programs.program import Program
from rbitlab.logs.programs.saved import SAVED
from rbitlab.logs.questions import NeedsOption, Remedy, name_column
from rbitlab.logs.vocabulary import is_outcome_column, phase_kinds

LABELS = ("participant", "condition", "item")
# Whether a column suits another role can depend on the item, so that is found first.
_ORDER = ["item", *(role for role in names.ROLES if role != "item")]
# These roles are of use only now and then, so a tie among their columns is no cause to ask.
_OPTIONAL = ("date", "duration", "response", "target", "feedback")


def find(name: str, header: pd.Index) -> str | None:
    """The column that the user means by a name, whose case may differ."""
    alike = (column for column in header if column.casefold() == name.casefold())
    return name if name in header else next(alike, None)


def guess(layout: Layout, program: Program) -> dict[str, list[str]]:
    """Set `layout.columns`. Return the roles that several columns suit equally well."""
    header = layout.cells.columns
    for role, given in layout.options.named.items():
        if present := [column for name in given if (column := find(name, header))]:
            layout.columns[role] = present if role in LABELS else present[:1]
    # A target, or one part of a label, may play a second role.
    taken = {found[0] for role, found in layout.columns.items() if len(found) == 1}
    taken -= set(layout.columns.get("target", []))
    ties = {}
    for role in _ORDER:
        if role in layout or role in layout.options.declined:
            continue
        free = [name for name in header if name not in taken or role == "target"]
        if found := _best(layout, program, role, free):
            layout.columns[role] = found if _complement(layout, role, found) else found[:1]
            taken |= set(found) if role not in ("response", "target") else set()
            if len(found) > len(layout.columns[role]) and role not in _OPTIONAL:
                ties[role] = found
    _drop_needless_roles(layout)
    if program is not SAVED:
        _gather_outcomes(layout, ties)
    return {role: found for role, found in ties.items() if role in layout}


def _best(layout: Layout, program: Program, role: str, free: list[str]) -> list[str]:
    patterns = program.only.get(role, f"{program.first.get(role, '')} {names.ROLES[role]}")
    for matching in names.candidates(patterns, free):
        if found := [name for name in matching if _suits(layout, role, name)]:
            exact = [name for name in found if names.as_written(name) == names.TIDY.get(role, role)]
            if role == "gap":
                return [min(found, key=lambda name: names.SECONDS[names.unit_in(name) or "days"])]
            return _different(layout, exact or found)
    return []


def _different(layout: Layout, found: list[str]) -> list[str]:
    """Leave out a column that only repeats another, as Gorilla's two display columns do."""
    if len(found) == 1:
        return found
    cells = {name: words(layout.cells[name]).astype(object) for name in found}
    kept: list[str] = []
    for name in sorted(found, key=lambda name: (cells[name] == "").sum()):
        if not any(((cells[name] == cells[other]) | (cells[name] == "")).all() for other in kept):
            kept.append(name)
    return sorted(kept, key=found.index)


def _complement(layout: Layout, role: str, found: list[str]) -> bool:
    """Study and test may each have a column for the same items, and leave the other empty."""
    if role != "item" or len(found) < 2:
        return False
    cells = [labels(layout.cells[name]) for name in found]
    shared = set.intersection(*(set(column.unique()) for column in cells)) - {""}
    filled = pd.concat([column != "" for column in cells], axis=1).sum(axis=1)
    return bool(shared) and filled.max() == 1


def _gather_outcomes(layout: Layout, ties: dict[str, list[str]]) -> None:
    """Files that were merged may each have filled their own column, and left the rest empty."""
    if "correct" not in layout or "correct" in layout.options.named or "correct" in ties:
        return
    alike = [
        name for found in names.candidates(names.ROLES["correct"], layout.cells) for name in found
    ]
    for name in dict.fromkeys(alike):
        if name == layout.name("correct") or not is_outcome_column(layout.cells[name]):
            continue
        own, other = (
            labels(cells, as_word).astype(object)
            for cells in (layout["correct"], layout.cells[name])
        )
        if (own.isin(MISSING) | other.isin(MISSING)).all():
            layout.cells[layout.name("correct")] = own.mask(own.isin(MISSING), other)
            layout.account.assume(
                f"Outcomes came from both {layout.name('correct')!r} and {name!r}."
            )


def _suits(layout: Layout, role: str, name: str) -> bool:
    """A common word such as "type" or "id" names a role only if the cells agree."""
    column = layout.cells[name]
    if role == "phase":
        return bool(phase_kinds(column).isin(["study", "test", "screen"]).any())
    if role in ("exposure", "feedback"):
        seen = set(labels(column, as_word).unique()) - {""}
        return bool(seen) and seen <= set(BOOLEANS)
    if role == "date":
        return looks_dated(column)
    if role in ("gap", "time") and names.candidates(names.ROLES["gap"], [name]):
        return _holds_gaps(layout, name) == (role == "gap")
    if role == "participant" and names.key(name) == "id":
        return "item" in layout and _numbers_people(labels(column), layout.labels("item"))
    return role in ("item", "correct", "rt") or any(map(as_text, column.to_numpy()))


def _numbers_people(ids: pd.Series, items: pd.Series) -> bool:
    """An id might number rows or items. People each have many rows, and share their items."""
    many_rows = 1 < ids.nunique() <= len(ids) / 2
    return many_rows and ids.groupby(items, observed=True).nunique().mean() > 1.5


def _holds_gaps(layout: Layout, name: str) -> bool:
    """Time since an item's last trial is nothing on each item's first. A clock would run on."""
    if "item" not in layout or looks_dated(layout.cells[name]):
        return False
    if looks_like_times_of_day(layout.cells[name]):
        return False
    values, unreadable = layout.numbers(name)
    traces = values.fillna(-1).groupby([*layout.owner, layout.labels("item")], observed=True)
    first = traces.first()
    several_items = layout.labels("item").nunique() > 2
    unlike_a_clock = several_items or (first < 0).any() or (traces.diff() < 0).any()
    return unreadable.mean() < 0.5 and (first <= 0).mean() >= 0.5 and unlike_a_clock


def _drop_needless_roles(layout: Layout) -> None:
    named = {role for role, given in layout.options.named.items() if given}
    needless = set()
    if named & {"response", "target"}:
        needless.add("correct")
    if "gap" in named and "time" not in named:
        needless.add("time")
    elif "time" in layout:
        needless |= {"gap", "duration"}
    for role in needless:
        layout.columns.pop(role, None)


def ask_about_ties(ties: dict[str, list[str]]) -> None:
    for role, found in ties.items():
        remedies = [name_column(role, "To choose one")]
        if role in LABELS:
            remedies.append(Remedy(f"If together they make the {role}", "columns", {role: found}))
        raise NeedsOption(
            f"The columns {listed(found)} could each be the {role!r} column.",
            *remedies,
            choices=found,
        )


def require_named_columns(layouts: list[Layout]) -> None:
    """A column that the user names must be in some file. Other files may call it otherwise."""
    header = pd.Index(dict.fromkeys(name for layout in layouts for name in layout.cells))
    for role, given in layouts[0].options.named.items():
        for name in given:
            if not find(name, header):
                raise NeedsOption(
                    f"There is no column {name!r}, only {listed(header, 30)}.",
                    name_column(role),
                    choices=header,
                )


def unused_outcome_columns(layout: Layout) -> list[str]:
    """Columns without a role that hold both successes and failures, and nothing else."""
    used = {name for found in layout.columns.values() for name in found}
    unused = layout.cells.columns.difference(list(used), sort=False)
    return [name for name in unused if is_outcome_column(layout.cells[name])]


def refuse_wide_table(layout: Layout) -> None:
    outcomes = unused_outcome_columns(layout)
    if len(outcomes) >= 4 and len(outcomes) > layout.cells.shape[1] / 4:
        raise InputError(
            f"This is a wide table: {len(outcomes)} columns hold outcomes ({listed(outcomes, 3)}). "
            "One row must be one trial. Reshape it to a long table, with a column each for the "
            "participant, the item, the time and the outcome."
        )
