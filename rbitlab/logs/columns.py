"""Which column plays which role, with the habits of the programs that write logs."""

from collections.abc import Iterable, Iterator

import pandas as pd

from rbitlab.logs import names
from rbitlab.logs.cells import as_text, words
from rbitlab.logs.log import Log
from rbitlab.logs.options import NeedsOption, listed
from rbitlab.logs.outcomes import phases

# A program, the sets of columns that give it away, its unit of time, and its own names for roles.
_TOOLS: list[tuple[str, list[str], str, dict[str, str]]] = [
    ("PsychoPy", ["psychopyversion", "thisrowt", "trialsthisn"], "s",
     {"time": "thisrowt firststarted", "correct": r"anycorr .+\.corr", "rt": r"anyrt .+\.rt"}),
    ("jsPsych", ["timeelapsed trialindex", "timeelapsed trialtype"], "ms", {}),
    ("OpenSesame", ["opensesameversion", "subjectnr subjectparity", "subjectnr timelogger"], "ms",
     {"time": "timelogger latesttime"}),
    ("Gorilla", ["participantprivateid"], "ms", {}),
    ("Anki", ["cardid reviewrating", "cardid rating", "cardid ease"], "ms",
     {"correct": "correct reviewrating rating ease", "time": "reviewtime reviewdatetime"}),
    ("Anki", ["id cid ease"], "ms", {"time": "id", "item": "cid", "correct": "ease", "rt": "time"}),
]  # fmt: skip


def guess(log: Log) -> dict[str, list[str]]:
    """The columns that suit each role best, leaving aside what the user has named."""
    keys = {names.key(name) for name in log.cells}
    own: dict[str, str] = {}
    for tool, signs, unit, patterns in _TOOLS:
        if "time_s" not in log.cells and any(keys >= set(sign.split()) for sign in signs):
            log.tool, log.tool_unit, own = tool, unit, patterns
            log.cells = pd.concat([log.cells, *_gathered(log)], axis=1)
            break
    given = {role: _find(log, role, name) for role, name in log.options.columns.items()}
    free = [name for name in log.cells if [name] not in given.values()]
    found = {}
    for role in names.NAMES:
        if role in given:
            found[role] = given[role]
            continue
        usable = [name for name in free if names.candidates(role, [name], own.get(role, ""))]
        usable = [name for name in usable if _suits(role, log.cells[name])]
        found[role] = names.candidates(role, usable, own.get(role, ""))
        free = [name for name in free if name not in found[role]]
    return found


def assign(log: Log) -> None:
    for role, found in guess(log).items():
        if len(found) > 1 and role not in ("date", "duration"):
            raise NeedsOption(
                f"The columns {listed(found)} could each be the {role!r} column. "
                f"Choose one, or None: columns={{{role!r}: {found[0]!r}}}.",
                "columns", role=role, choices=found,
            )  # fmt: skip
        if len(found) == 1:
            log.columns[role] = found[0]
    if "time" in log:
        log.columns.pop("duration", None)
    for role, meaning in [("item", "which item was shown"), ("correct", "whether it was recalled")]:
        if role not in log:
            log.ask_column(
                role, f"No column says {meaning}. The columns are {listed(log.cells, 30)}."
            )


def _find(log: Log, role: str, name: str | None) -> list[str]:
    if name is None:
        return []
    found = (
        [name]
        if name in log.cells
        else [c for c in log.cells if c.casefold() == str(name).casefold()]
    )
    if not found:
        log.ask_column(role, f"There is no column {name!r}, only {listed(log.cells, 30)}.")
    return found


def _suits(role: str, column: pd.Series) -> bool:
    """Common words such as "type" or "exposure" name a role only if the cells agree."""
    if role == "phase":
        return bool(phases(column).isin(["study", "screen"]).any())
    if role == "exposure":
        return bool(words(column).isin(["true", "false", "yes", "no", "1", "0", ""]).all())
    return role in ("item", "correct", "rt") or any(
        as_text(cell) for cell in column.dropna().to_numpy()
    )


def _gathered(log: Log) -> Iterator[pd.Series]:
    """PsychoPy and OpenSesame give each part of a trial its own columns. These are made into one."""

    def read(columns: Iterable[str]) -> pd.DataFrame:
        found = {name: log.numbers(name)[0] for name in columns if name in log.cells}
        return pd.DataFrame(found, log.cells.index, dtype=float)

    if log.tool == "OpenSesame":
        # Old values are carried over, so only the latest of a row is surely from its trial.
        yield read(log.cells.filter(regex="^time_")).max(axis=1).rename("latest time_*")
    if log.tool == "PsychoPy":
        yield read(log.cells.filter(regex=r"\.started$")).min(axis=1).rename("first *.started")
        scored = [name for name in log.cells if name.endswith(".corr")]
        if scored and read(scored).count(axis=1).max() == 1:
            yield read(scored).max(axis=1).rename("any *.corr")
            yield (
                read([name.removesuffix("corr") + "rt" for name in scored])
                .max(axis=1)
                .rename("any *.rt")
            )
