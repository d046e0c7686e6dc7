"""The stages of reading, in order."""

import pandas as pd

from rbitlab.logs import checks, clocks, copies, outcomes, people
from rbitlab.logs.files.sources import Source
from rbitlab.logs.filters import UNWANTED
from rbitlab.logs.layouts import read_files
from rbitlab.logs.log import Log
from rbitlab.logs.options import Options
from rbitlab.logs.order import settle_order
from rbitlab.logs.screens import merge_screens
from rbitlab.logs.sessions import join_sessions
from rbitlab.logs.table import trial_table


def read_in_stages(source: Source, options: Options) -> tuple[pd.DataFrame, Log]:
    """The trial table, and the log with its account. A check runs as soon as it can."""
    log = _files_to_rows(source, options)
    _rows_to_trials(log)
    _trials_to_people(log)
    first = clocks.first_trials(log)
    study_times = clocks.study_times(log, first)
    checks.check_exposures(log)
    checks.check_delays(log)
    checks.check_everyone_counts(log, first, study_times.index)
    checks.remark_on_shared_names(log)
    return trial_table(log, study_times), log


def _files_to_rows(source: Source, options: Options) -> Log:
    log = read_files(source, options)
    people.fill_participants(log)
    copies.leave_out_copied_files(log)
    people.name_participants(log)
    people.match_spellings(log)
    if "participant" in log.columns and "participant" in log.account.how:
        copies.leave_out_copied_files(log)  # A merged file may name those who have their own.
    return log


def _rows_to_trials(log: Log) -> None:
    outcomes.settle_phases(log)
    outcomes.read_outcomes(log)
    people.fill_conditions(log)
    if "time" in log:
        people.require_most(log, "time", log["time"].isna())
    copies.leave_out_repeated_rows(log)
    checks.check_for_hidden_people(log)
    if "time" in log:
        checks.check_precision(log)
        settle_order(log)
        checks.check_pace(log)
    merge_screens(log)
    checks.check_for_rounds_of_people(log)
    checks.check_for_people_at_once(log)
    outcomes.score_empty_tests(log)
    outcomes.read_exposures(log)


def _trials_to_people(log: Log) -> None:
    if "time" in log:
        clocks.refuse_needless_pauses(log)
        join_sessions(log)
        clocks.count_from_first_trial(log)
    elif "gap" in log:
        clocks.add_up_gaps(log)
    else:
        clocks.rebuild_clock(log)
    if "wanted" in log:
        log.leave_out(~log["wanted"], UNWANTED)
