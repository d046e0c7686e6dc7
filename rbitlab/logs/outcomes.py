"""Stage 2: which rows are study trials, tests or mere screens, and how each test ended."""

import numpy as np
import pandas as pd

from rbitlab.logs.cells import MISSING, as_text, as_word
from rbitlab.logs.log import SITTING, TRACE, Log
from rbitlab.logs.phrases import listed
from rbitlab.logs.questions import NeedsOption, Remedy, name_column
from rbitlab.logs.vocabulary import MEANINGS, NO, YES, phase_kinds


def settle_phases(log: Log) -> None:
    """Keep the phase column only if it is one, and leave out the screens that it names."""
    if "phase" not in log and not log.saved:
        _find_phase_in_condition(log)
    if "phase" not in log:
        return
    kind = phase_kinds(log["phase"])
    if (kind == "screen").any():
        kind = kind.mask(_are_trials(log, kind == "screen"), "")
    named = "phase" in log.options.named
    kinds_met = kind.groupby(log.groups("participant", "item")).nunique()
    # A word like "study" is a phase if items pass through it. If not, it describes the item.
    describes_items = kinds_met.max() == 1 and not (kind == "test").any()
    # "Test" beside "feedback" is a mode, whose rows include its study trials.
    is_a_mode = not kind.isin(["study", "screen"]).any() and _tests_begin_unscored(log, kind)
    if (describes_items or is_a_mode) and not named:
        del log.rows["phase"], log.columns["phase"]
        return
    log["kind"] = kind
    if (screens := kind == "screen").any():
        _take_outcomes_from_screens(log, screens)
        log.leave_out_screens(screens, "instructions, fixation, feedback or a break")


def _tests_begin_unscored(log: Log, kind: pd.Series) -> bool:
    """A condition called "test" starts each item with a study trial. A phase of tests does not."""
    tests = kind == "test"
    first = ~log.groups(*TRACE)[tests].duplicated()
    return bool(log["outcome"][tests][first].isin(MISSING).mean() > 0.9)


def _find_phase_in_condition(log: Log) -> None:
    if "condition" not in log or "condition" in log.options.named:
        return
    kind = phase_kinds(log["condition"])
    if not ((kind == "study").any() and (kind == "test").any()):
        return
    changes = kind.groupby(log.groups("participant", "item")).nunique().max() > 1
    if not changes or _tests_begin_unscored(log, kind):
        return
    if log["condition"].nunique() > kind.nunique():
        raise NeedsOption(
            f"Column {log.name('condition')} mixes the condition with the phase. Split it.",
            name_column("condition"),
        )
    log["phase"] = log.rows.pop("condition")
    log.columns["phase"] = log.columns.pop("condition")
    log.others["phase"] = log["phase"].astype(object)


def _are_trials(log: Log, screens: pd.Series) -> pd.Series:
    """A "feedback" row with an outcome and an item of its own is a trial, and no screen."""
    sitting = log.groups(*SITTING)
    item = log.groups("item").where(~screens).groupby(sitting)
    beside_its_trial = (item.ffill() == log.groups("item")) | (item.bfill() == log.groups("item"))
    stands_alone = screens & ~beside_its_trial & log["outcome"].isin([*YES, *NO])
    has_both = (
        log["outcome"].isin(YES).groupby(log["phase"], observed=True).transform("nunique") > 1
    )
    share = stands_alone.groupby(log["phase"], observed=True).transform("mean")
    return screens & has_both & (share > 0.3)


def _take_outcomes_from_screens(log: Log, screens: pd.Series) -> None:
    """Some programs score a test on the feedback screen that follows it."""
    same_trial = log.groups(*SITTING, "item").diff(-1) == 0
    unscored = ~screens & log["outcome"].isin(MISSING) & (log["kind"] != "study")
    takes = unscored & same_trial & screens.shift(-1, fill_value=False)
    if not log["outcome"][~screens].isin([*YES, *NO]).any():
        log["outcome"] = log["outcome"].mask(takes, log["outcome"].shift(-1))


def _given_meanings(log: Log) -> dict[str, float | None]:
    return {as_word(as_text(word)): value for word, value in (log.options.outcomes or {}).items()}


def read_outcomes(log: Log) -> None:
    """Add the column `correct`."""
    given = {word: meaning for word, meaning in _given_meanings(log).items() if word}
    meanings = MEANINGS | given
    cells = log["outcome"]
    if "wanted" in log:
        cells = cells.where(log["wanted"], "")
    if "kind" in log:
        _account_for_study_trials(log, cells)
        cells = cells.mask(log["kind"] == "study", "")
    seen = list(cells.unique())
    if unknown := [word for word in seen if word not in meanings]:
        raise NeedsOption(
            f"Column {log.name('correct')} holds {listed(unknown, 6)} (first on "
            f"{log.place(cells.isin(unknown))}), which is neither success nor failure.",
            Remedy("To say what each value means", "outcomes", dict.fromkeys(unknown[:3], ...)),
            name_column("correct", "If another column holds the outcomes"),
            choices=unknown[:50],
        )
    values = np.array([meanings.get(word) for word in cells.cat.categories], float)
    log["correct"] = values[cells.cat.codes]
    if log["correct"].isna().all():
        raise NeedsOption(
            f"Column {log.name('correct')} holds no outcomes: it is empty on every test.",
            name_column("correct"),
        )
    recalled, missed = (sorted(word for word in seen if meanings[word] == n) for n in (1, 0))
    how = f"recalled: {listed(recalled) or 'none'}; not recalled: {listed(missed) or 'none'}"
    log.account.how.setdefault("correct", how)  # A program may have given its own words.
    for word in filter(given.__contains__, seen):
        verdict = {1: "counted as a success", 0: "counted as a failure", None: "was not scored"}
        log.account.assume(f"The outcome {word!r} {verdict[given[word]]}.")  # type: ignore[index]


def _account_for_study_trials(log: Log, cells: pd.Series) -> None:
    study = log["kind"] == "study"
    log.account.how["phase"] = "study trials are not scored"
    again = cells[study & log.groups(*TRACE).duplicated()] if study.any() else cells[study]
    if again.isin(YES).any() and again.isin(NO).any():
        phases = listed(log["phase"][study].unique(), 4)
        log.account.assume(f"Trials in the phase {phases} were not scored.")


def score_empty_tests(log: Log) -> None:
    """A test without an outcome is often a timeout. Left unscored, it would flatter recall."""
    given = _given_meanings(log)
    if log.saved:
        return
    empty = log["correct"].isna() & log["outcome"].isin(MISSING - (given.keys() - {""}))
    if "wanted" in log:
        empty &= log["wanted"]
    if not empty.any():
        return
    empty &= _should_have_outcomes(log, answered="" in given)
    if not empty.any():
        return
    if "" not in given:
        # In a trial table an empty outcome means study, which is the same for everyone.
        if (
            log.tidy
            and "kind" not in log
            and "correct" in log.columns
            and _same_for_everyone(log, empty)
        ):
            return
        raise NeedsOption(
            f"{empty.sum():,} tests have no outcome (first on {log.place(empty)}). Are they "
            "failures?",
            Remedy("If they are, as timeouts are", "outcomes", {**given, "": 0}),
            Remedy("If they were not tests, or were lost", "outcomes", {**given, "": None}),
        )
    meaning = given[""]
    log["correct"] = log["correct"].mask(empty, np.nan if meaning is None else meaning)
    said = {0: "counted as failures", 1: "counted as successes", None: "were not scored"}
    log.account.assume(f"{empty.sum():,} tests without an outcome {said[meaning]}.")  # type: ignore[index]


def _same_for_everyone(log: Log, rows: pd.Series) -> bool:
    """Whether people with as many trials in a condition also have as many of these rows."""
    counts = rows.groupby([log.groups("condition"), log.groups("participant")]).agg(["size", "sum"])
    by_schedule = counts.groupby([counts.index.get_level_values(0), "size"])["sum"]
    return bool(by_schedule.nunique().max() == 1)


def _should_have_outcomes(log: Log, answered: bool) -> pd.Series:
    """The rows of a test phase, or else an item's later trials in blocks that are mostly scored."""
    if "kind" in log and (log["kind"] == "test").any():
        return log["kind"] == "test"
    later = log.groups(*TRACE).duplicated()
    if "kind" in log:
        later &= log["kind"] != "study"
    stretch = log.groups("condition", "block", "phase")
    if "block" not in log and "phase" not in log:
        if not (answered or "response" in log.columns):
            return later & False
        stretch = log.groups(*TRACE).groupby(log.groups(*TRACE)).cumcount()
    scored = log["correct"].notna().where(later).astype(float).groupby(stretch).transform("mean")
    return later & (scored > (0 if answered else 0.25))


def read_exposures(log: Log) -> None:
    """Add the column `exposure`, if the log or the user has said anything about feedback.

    A failed test without feedback does not refresh memory (Gori, Appendix A.2).
    """
    failed = log["correct"] == 0
    stated = log.options.refresh_on_failure
    if "feedback" in log and "feedback" not in log.options.named:
        tests = log["correct"].notna()
        # Such a column may hold what the feedback said, and not whether there was any.
        if (log["feedback"] == log["correct"])[tests].all():
            del log.rows["feedback"], log.columns["feedback"]
    if stated is None and "feedback" not in log and "exposure" not in log:
        return
    if "exposure" in log and not (log["exposure"] != 0)[~log.groups(*TRACE).duplicated()].any():
        raise NeedsOption(
            f"Column {log.name('exposure')} says that no item's first trial is an exposure.",
            Remedy("If it counts the exposures instead", "columns", {"exposure": None}),
        )
    refreshes = log["exposure"] != 0 if "exposure" in log else pd.Series(True, failed.index)
    if stated is not None:
        shown = "showed the answer, and so were" if stated else "gave no feedback, and so were not"
        log.account.assume(f"Failed tests {shown} exposures.")
    if stated is False:
        refreshes &= ~failed
    elif stated is None and "feedback" in log:
        refreshes &= ~(failed & (log["feedback"] == 0))
        log.account.how["feedback"] = "a failed test without it is not an exposure"
    log["exposure"] = refreshes
