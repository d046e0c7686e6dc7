"""Stage 1: read each kind of file by itself, then reconcile the files."""

from collections import defaultdict

import numpy as np
import pandas as pd

from rbitlab.logs import columns, names
from rbitlab.logs.account import Account
from rbitlab.logs.cells import labels
from rbitlab.logs.files.part import Part
from rbitlab.logs.files.sources import Source, open_source
from rbitlab.logs.filters import UNWANTED, wanted_rows
from rbitlab.logs.layout import Layout
from rbitlab.logs.log import Log, require_rows
from rbitlab.logs.options import Options
from rbitlab.logs.phrases import listed
from rbitlab.logs.programs.known import recognize
from rbitlab.logs.programs.program import Program
from rbitlab.logs.programs.saved import SAVED, was_saved
from rbitlab.logs.questions import NeedsOption, Remedy, name_column
from rbitlab.logs.times import rows_of
from rbitlab.logs.values import is_scored_by_response, leave_out_rows_without_items, typed_rows

Layouts = dict[Layout, Program]
# The roles whose columns are not kept beside the trial table's own.
_CONSUMED = ("participant", "condition", "item", "block", "time", "correct", "rt", "exposure")
_TEXT = ("participant", "condition", "item", "block", "session", "phase", "outcome")
_ROWS_BEFORE_THE_FIRST_TRIAL = 5


def open_layouts(source: Source, options: Options) -> Layouts:
    """Files that agree on every column that could have a role are read as one, for speed."""
    opened = open_source(source, options)
    account = Account(opened)
    given = [name for found in options.named.values() for name in found]
    given += [*(options.keep or {}), *(options.drop or {})]
    spelling: dict[str, str] = {}
    alike = defaultdict(list)
    start = 0
    for part in opened.parts:
        cells = part.cells.set_axis(pd.RangeIndex(start, start + len(part.cells)))
        start += len(cells)
        if cells.columns.str.casefold().is_unique:
            cells.columns = [spelling.setdefault(name.casefold(), name) for name in cells]
        program = SAVED if _is_saved(opened.parts, options) else recognize(list(cells))
        alike[program, part.separator, frozenset(names.familiar(cells, given))].append(cells)
    layouts = {}
    for (program, separator, _), tables in alike.items():
        layout = Layout(pd.concat(tables), options, account, commas=separator == ",")
        program.prepare(layout)
        layouts[layout] = program
    columns.require_named_columns(list(layouts))
    return layouts


def _is_saved(parts: list[Part], options: Options) -> bool:
    reopened = options.given().keys() & {"session_gap", "block_pause", "outcomes", "merge_screens"}
    return len(parts) == 1 and not reopened and was_saved(parts[0])


def read_files(source: Source, options: Options) -> Log:
    """The typed rows of all files, in their order."""
    layouts = open_layouts(source, options)
    account = next(iter(layouts)).account
    wanted = dict(zip(layouts, wanted_rows(list(layouts)), strict=True))
    for layout, program in layouts.items():
        ties = columns.guess(layout, program)
        # A clock that is rebuilt from the rows needs them all, so there the filter waits.
        if "time" in layout or not wanted[layout].any():
            layout.leave_out(~wanted[layout], UNWANTED)
        if len(layout.cells):
            columns.ask_about_ties(ties)
    _leave_out_aborted_runs(layouts)
    for layout, program in _with_rows(layouts, account).items():
        _require_item(layout, layouts)
        leave_out_rows_without_items(layout)
        if len(layout.cells):
            program.select(layout)
    layouts = _with_rows(layouts, account)
    _require_outcomes(layouts)
    _require_one_kind_of_clock(layouts)
    _require_owners_of_units(layouts, options)
    log = _join(layouts, account, options)
    if not all(mask.all() for mask in wanted.values()):
        log["wanted"] = pd.concat(wanted.values())
    return log


def _with_rows(layouts: Layouts, account: Account) -> Layouts:
    left = {layout: program for layout, program in layouts.items() if len(layout.cells)}
    require_rows(len(left), account)
    return left


def _leave_out_aborted_runs(layouts: Layouts) -> None:
    """A program that is stopped during its instructions never writes the trials' columns."""
    finished = {program for layout, program in layouts.items() if "item" in layout}
    for layout, program in layouts.items():
        short = layout.run.value_counts().max() <= _ROWS_BEFORE_THE_FIRST_TRIAL
        if program.name and program in finished and "item" not in layout and short:
            layout.leave_out(layout.run >= 0, "a run that ended before its first trial")


def _lacks(layout: Layout, layouts: Layouts, what: str) -> str:
    files = layout.account.run_names(layout.cells.index)
    where = f" in {listed(files, 6)}" if len(layouts) > 1 else ""
    return f"No column{where} says {what}. The columns are {listed(layout.cells, 30)}."


def _skip(layout: Layout) -> list[Remedy]:
    files = layout.account.file_names(layout.cells.index)
    if len(files) == len(layout.account.files):
        return []
    return [Remedy("If there are no trials of this study there", "skip_files", files)]


def _require_item(layout: Layout, layouts: Layouts) -> None:
    if "item" in layout:
        return
    skip = _skip(layout)
    if not skip:
        columns.refuse_wide_table(layout)
    remedies = [name_column("item"), *skip] if "time" in layout else [*skip, name_column("item")]
    cause = _lacks(layout, layouts, "which item was shown")
    raise NeedsOption(cause, *remedies, choices=layout.cells.columns)


def _require_outcomes(layouts: Layouts) -> None:
    """A file without outcomes holds study trials, unless it has a column that could be them."""
    scored = [layout for layout in layouts if "correct" in layout or is_scored_by_response(layout)]
    for layout in (layout for layout in layouts if layout not in scored):
        comparable = "response" in layout and "target" in layout
        comparable = comparable and layout.name("response") != layout.name("target")
        unsure = comparable or columns.unused_outcome_columns(layout)
        if scored and (not unsure or "correct" in layout.options.named):
            continue
        remedies = [name_column("correct")]
        cause = _lacks(layout, layouts, "whether the item was recalled")
        if comparable:
            pair = {role: layout.name(role) for role in ("response", "target")}
            when = f"To score {pair['response']!r} against {pair['target']!r}"
            remedies.insert(0, Remedy(when, "columns", pair))
        else:
            pair = dict.fromkeys(("response", "target"), ...)  # type: ignore[arg-type]
            remedies.append(Remedy("To score a response against its target", "columns", pair))
        if scored:
            usual = {"correct": scored[0].columns.get("correct", [None])[0]}
            remedies.append(Remedy("If those are all study trials", "columns", usual))
        raise NeedsOption(cause, *remedies, choices=layout.cells.columns)


def _require_one_kind_of_clock(layouts: Layouts) -> None:
    for role in ("time", "gap"):
        without = [layout for layout in layouts if role not in layout]
        if 0 < len(without) < len(layouts):
            cause = _lacks(without[0], layouts, "when each trial took place")
            remedies = [name_column(role), *_skip(without[0])]
            raise NeedsOption(cause, *remedies, choices=without[0].cells.columns)


def _require_owners_of_units(layouts: Layouts, options: Options) -> None:
    for owner in options.time_unit_of or {}:
        if not any(rows_of(layout, str(owner)).any() for layout in layouts):
            raise NeedsOption(
                f"A unit of time is given for {owner!r}, but no file or participant has that name.",
                Remedy("To mend the name", "time_unit_of"),
            )


def _join(layouts: Layouts, account: Account, options: Options) -> Log:
    clocks = np.zeros(len(account.runs), int)
    typed, others = [], []
    for layout, program in layouts.items():
        rows, clocks[layout.run.unique()] = typed_rows(layout, program)
        typed.append(rows)
        others.append(layout.cells.drop(columns=_consumed(layout)))
    rows = pd.concat(typed).sort_index() if len(typed) > 1 else typed[0]
    if len(typed) > 1:
        for name in rows.columns.intersection(_TEXT):
            rows[name] = labels(rows[name])
    named = _reconcile(layouts, account)
    tools = dict.fromkeys(program.name for program in layouts.values() if program.name)
    return Log(
        rows,
        pd.concat(others),
        options,
        account,
        named,
        clocks,
        tool=" and ".join(tools) or None,
        tidy=named.get("time") == ["time_s"],
        saved=SAVED in layouts.values(),
        commas=all(layout.commas for layout in layouts),
    )


def _consumed(layout: Layout) -> list[str]:
    """The parts of a label that is made of several columns are kept, to serve as covariates."""
    found = [layout.columns[role] for role in _CONSUMED if role in layout]
    return [each[0] for each in found if len(each) == 1]


def _reconcile(layouts: Layouts, account: Account) -> dict[str, list[str]]:
    """What each role's column is called. Files that disagree are named."""
    named = {}
    for role in names.ROLES:
        runs: dict[str, list[str]] = defaultdict(list)
        for layout in layouts:
            if role in layout and (role not in ("response", "target") or "correct" not in layout):
                runs[" + ".join(layout.columns[role])] += account.run_names(layout.cells.index)
        if runs:
            named[role] = list(runs)
        if len(runs) > 1:
            where = "; ".join(f"{name!r} in {listed(files, 4)}" for name, files in runs.items())
            account.remark(f"The files name the {role!r} column differently: {where}.")
    return named
