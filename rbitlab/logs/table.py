"""From the rows that the stages have settled to the trial table."""

import numpy as np
import pandas as pd

from rbitlab.logs import names
from rbitlab.logs.cells import covariate
from rbitlab.logs.log import TRACE, Log

_COLUMNS = ("participant", "condition", "block", "item", "time", "correct", "rt", "exposure")
_RESERVED = [names.TIDY.get(role, role) for role in _COLUMNS]


def trial_table(log: Log, study_times: pd.Series) -> pd.DataFrame:
    """`study_times` are those of the study trials to add, by the row of each item's first test."""
    log.rows = log.rows.sort_index()
    columns = {}
    for role in filter(log.__contains__, _COLUMNS):
        column = log[role].astype(str) if role in TRACE else log[role]
        if role == "block":
            column = covariate(column, log.options.decimal, log.commas)
        if role != "block" or column.notna().any():
            columns[names.TIDY.get(role, role)] = column
    table = pd.DataFrame(columns | _other_columns(log), copy=False)
    if len(study_times):
        table = pd.concat([_study_trials(log, table.loc[study_times.index], study_times), table])
    if len(study_times) or (log.steps(*TRACE) < 0).any():
        table = table.sort_values(["participant", "time_s"], kind="stable")
    return table.reset_index(drop=True)


def _study_trials(log: Log, tests: pd.DataFrame, times: pd.Series) -> pd.DataFrame:
    cells = {"time_s": times, "correct": np.nan, "rt_s": np.nan, "exposure": True}
    cells |= dict.fromkeys(log.columns.get("phase", []), "study")
    return tests.assign(**{name: value for name, value in cells.items() if name in tests})


def _other_columns(log: Log) -> dict[str, pd.Series]:
    declined = log.options.declined - {"time"}
    others = {}
    for name, cells in log.others.loc[log.rows.index].items():
        column = covariate(cells, log.options.decimal, log.commas)
        # The new name keeps the column from taking a role when the table is saved and read again.
        claims_a_role = names.as_written(name) in _RESERVED or any(
            names.candidates(names.ROLES[role], [name]) for role in declined
        )
        if column.notna().any():
            others[f"{name} (unused)" if claims_a_role else name] = column
    return others
