"""From a log whose columns are known to the tidy trial table."""

import pandas as pd

from rbitlab.errors import require
from rbitlab.logs import names
from rbitlab.logs.cells import covariate
from rbitlab.logs.clocks import read_clock, rebuild_clock
from rbitlab.logs.log import Log
from rbitlab.logs.options import NeedsOption
from rbitlab.logs.outcomes import read_exposures, read_outcomes
from rbitlab.logs.rows import keep_trials, read_labels, require_most
from rbitlab.logs.times import delay_since, read_seconds, read_stamps
from rbitlab.study.trials import MAX_EXPOSURES


def tidy(log: Log) -> pd.DataFrame:
    keep_trials(log)
    if "time" in log:
        stamps, dated = read_stamps(log)
        require_most(log, "time", stamps.isna())
    require(
        len(log.cells),
        "No row is a trial: " + "; ".join(part.reason for part in log.left_out) + ".",
    )
    keys = read_labels(log)
    trace = keys.groupby(list(keys), observed=True).ngroup()
    _check_exposures(keys, trace)
    table = keys.astype(str)
    if (
        "block" in log
        and (block := covariate(log["block"], log.options.decimal, log.commas)).notna().any()
    ):
        table.insert(len(keys.columns) - 1, "block", block)
    correct = read_outcomes(log)
    if "time" in log:
        require(
            log.options.intertrial is None and log.options.block_pause is None,
            'The log has a clock. To rebuild it from durations and pauses, pass columns={"time": None}.',
        )
        table["time_s"] = read_clock(log, stamps.dropna(), dated, keys, trace)
    else:
        table["time_s"] = rebuild_clock(log, keys)
    table["correct"] = correct
    if "rt" in log:
        table["rt_s"] = read_seconds(log, "rt", "rt_unit")
    if "exposure" in log or not log.options.refresh_on_failure:
        table["exposure"] = read_exposures(log, correct)
    table = pd.concat([table, *_other_columns(log, table)], axis=1)
    return _in_order(log, table, trace).reset_index(drop=True)


def _check_exposures(keys: pd.DataFrame, trace: pd.Series) -> None:
    sizes = trace.value_counts()
    worst = keys[trace == sizes.idxmax()].iloc[0]
    require(
        sizes.max() <= MAX_EXPOSURES,
        f"Participant {worst['participant']!r} meets item {worst['item']!r} {sizes.max():,} times; "
        f"the limit is {MAX_EXPOSURES:,} exposures of one item. Check the participant and item columns.",
    )


def _other_columns(log: Log, table: pd.DataFrame) -> list[pd.Series]:
    used = [name for role, name in log.columns.items() if names.TIDY.get(role, role) in table]
    declined = log.options.declined - {"time"}
    others = []
    for name in log.cells.columns.difference(used, sort=False):
        column = covariate(log.cells[name], log.options.decimal, log.commas)
        # The new name keeps the column from taking a role when the table is saved and read again.
        claims = names.as_written(name) in [
            *table,
            "condition",
            "block",
            "exposure",
            "rt_s",
        ] or any(names.candidates(role, [name]) for role in declined)
        if column.notna().any():
            others.append(column.rename(f"{name} (unused)" if claims else name))
    return others


def _in_order(log: Log, table: pd.DataFrame, trace: pd.Series) -> pd.DataFrame:
    """Make sure that every item's history starts with an exposure, and runs forward."""
    time = table["time_s"].groupby(trace)
    first = time.idxmin()
    untaught = first[table["correct"][first].notna().to_numpy()]
    if "exposure" in log and not table["exposure"][first].any():
        log.ask_column(
            "exposure",
            "No item's first trial is an exposure. If that column is a count, pass None.",
        )
    backward = (time.diff() < 0).any()
    if log.options.studied_at is not None and len(untaught):
        table = pd.concat([_study_trials(log, table.loc[untaught]), table])
    elif table["correct"].count() == len(untaught):
        raise NeedsOption(
            "No item is seen twice with an outcome the second time, so no delay is known and nothing can be "
            "scored. Add the study trials to the log, or say when they took place, in seconds on its clock: "
            "studied_at=0, or the name of a column.",
            "studied_at", "columns", role="item",
        )  # fmt: skip
    elif len(untaught):
        log.notes.append(
            f"{len(untaught):,} first trials of an item have an outcome. They count as study trials."
        )
    if backward or len(table) > len(trace):
        return table.sort_values(["participant", "time_s"], kind="stable")
    return table


def _study_trials(log: Log, tests: pd.DataFrame) -> pd.DataFrame:
    when = log.options.studied_at
    if isinstance(when, str):
        # A column is read as the time column is, so the delay does not depend on where the clock starts.
        time = tests["time_s"] - delay_since(log, when, tests.index)
    else:
        time = pd.Series(when, tests.index, dtype=float)
    if (late := ~(time < tests["time_s"])).any():
        row = late.idxmax()
        raise NeedsOption(
            f"studied_at={when!r} gives no time before the test on {log.place(row)}, which is at "
            f"{tests['time_s'][row]:g} s. Give an earlier time.",
            "studied_at",
        )
    log.notes.append(f"{len(tests):,} study trials were added, one before each item's first test.")
    blanks = {"correct": float("nan"), "rt_s": float("nan"), "exposure": True}
    return tests.assign(
        time_s=time, **{name: value for name, value in blanks.items() if name in tests}
    )
