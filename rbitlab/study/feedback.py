"""Did a failed test show the answer? Where the log is silent, the next test tells.

With feedback, a success follows 43 to 65% of failures in three public logs. Without it, 3 to 8% in
Hopper's quizzes. The likelihood is no guide: hard items stay failed, so it favours no feedback.
"""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rbitlab.aliases import Array
from rbitlab.study.design import trial_numbers
from rbitlab.study.trials import Table

_SELDOM = 0.2
_USUAL_WITH_FEEDBACK = 0.35
_FEWEST_FAILURES = 20


def _recovery(table: Table, chance: float | Array) -> pd.DataFrame:
    """By condition, over the tests that directly follow a failed test: their number, and how many
    were `recalled` rather than guessed. Beside that, how many would have been, at the rate after a
    success, and at the rate on first attempts.
    """
    condition, number = table.codes("condition")[0], trial_numbers(table)
    recalled = (table.correct - chance) / (1 - chance)
    is_retest = table.traces.scored[table.tests - 1]
    after_failure = is_retest & (table.traces.outcome[table.tests - 1] == 0)

    def rate(group: Array, counted: Array) -> Array:
        """For each test, that of the `counted` tests in its group, or NaN if there are none."""
        with np.errstate(invalid="ignore"):
            return (np.bincount(group, recalled * counted) / np.bincount(group, counted))[group]

    after_success = rate(condition * (number.max() + 1) + number, is_retest & ~after_failure)
    counted = after_failure & ~np.isnan(after_success)
    columns = {
        "recalled": recalled,
        "failures": counted,
        "after_success": after_success,
        "first_attempt": np.nan_to_num(rate(condition, ~is_retest), nan=1),
    }
    sums = {name: np.bincount(condition[counted], each[counted]) for name, each in columns.items()}
    return pd.DataFrame(sums).iloc[np.flatnonzero(sums["failures"])]


def _seldom_recover(counts: Any) -> Any:
    """Long delays or hard material also keep recovery low, but then so are the other rates."""
    return (
        (counts["failures"] >= _FEWEST_FAILURES)
        & (counts["recalled"] < _SELDOM * counts["failures"])
        & (counts["recalled"] < counts["after_success"] / 3)
        & (counts["recalled"] < counts["first_attempt"] / 2)
    )


def conditions_without_feedback(table: Table, chance: float | Array = 0.0) -> dict[Any, float]:
    """Where the log does not say: the conditions that lacked it, and their rates of recovery."""
    if "exposure" in table.frame:
        return {}
    counts = _recovery(table, chance)
    rate = (counts["recalled"] / counts["failures"]).clip(0)
    lacking = _seldom_recover(counts)
    # Conditions that are alike, at 18% and 22% say, must not fall on two sides of the line. So
    # those with low rates are judged together.
    if _seldom_recover(counts[rate < _USUAL_WITH_FEEDBACK].sum()):
        lacking = rate < _USUAL_WITH_FEEDBACK
    elif len(counts) > 1 and (rate < _USUAL_WITH_FEEDBACK).all():
        return {}
    labels = table.codes("condition")[1]
    return {labels[code]: float(share) for code, share in rate[lacking].items()}


def without_feedback(table: Table, conditions: Collection[Any]) -> Table:
    """The same table, where a failed test of these conditions does not refresh memory."""
    if not conditions:
        return table
    codes, labels = table.labelled["condition"]
    lacking = np.array([label in conditions for label in labels])[codes[table.rows]]
    traces = table.traces
    unrefreshed = lacking & traces.scored & (traces.outcome == 0)
    return replace(table, traces=replace(traces, exposure=traces.exposure & ~unrefreshed))
