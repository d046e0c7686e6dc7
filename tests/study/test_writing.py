import csv
import io
from itertools import cycle

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from rbitlab import EF, Schedule, read_trials, simulate
from rbitlab.study.writing import to_csv

NAMES = st.text("ab=+-@'\",;\t\n 07é蓟$<", min_size=1, max_size=6).map(str.strip).filter(bool)


def test_formulas_stay_text_and_numbers_stay_numbers():
    frame = pd.DataFrame({"=name": ["=1+1", " @x", "-2+3", "plain"], "value": -1.5}).set_index(
        "=name"
    )
    rows = list(csv.reader(io.StringIO(to_csv(frame))))
    assert [row[0] for row in rows] == ["'=name", "'=1+1", "' @x", "'-2+3", "plain"]
    assert rows[1][1] == "-1.5"


@given(st.lists(NAMES, min_size=3, max_size=3), st.lists(st.floats(0, 1e8), min_size=3, max_size=3))
@example(["=1+1", "'=1+1", "NA"], [0.0, 0.1 + 0.2, 1e8 / 3])
@example(["007", "null", "-1"], [0.0, 0.0, 1.234])
def test_a_trial_table_reads_back_identical(names, times):
    trials = pd.DataFrame(
        dict(zip(["participant", "condition", "item"], names, strict=True)), range(3)
    ).assign(
        time_s=sorted(times),
        correct=[np.nan, 0, 1],
        rt_s=[np.nan, 1.618, 1 / 3],
        exposure=[True, False, True],
        **{"=age": 31, "hand": "+left"},
    )
    pd.testing.assert_frame_equal(
        read_trials(("t.csv", to_csv(trials).encode())), trials, check_exact=True
    )


def study(*conditions):
    schedule = Schedule.blocks(2, 5, [10, 100])
    return pd.concat(
        [simulate(EF, EF.defaults, schedule, 2, condition=name, rng=0) for name in conditions]
    )


def reread(trials):
    return read_trials(("t.csv", to_csv(trials).encode()))


@pytest.mark.parametrize("role", ["participant", "condition", "item"])
@pytest.mark.parametrize("twins", [("Menu", "menu"), ("1", "1.0")])
def test_labels_that_look_alike_stay_apart(role, twins):
    trials = read_trials(study("A", "B"))
    trials[role] = trials[role].map(dict(zip(trials[role].unique(), cycle(twins))))
    pd.testing.assert_frame_equal(reread(trials), trials)


def test_conditions_may_be_called_study_and_test():
    assert set(reread(study("study", "test"))["condition"]) == {"study", "test"}


@pytest.mark.parametrize("columns", [{"block": "NA"}, {"age; years": 31}, {"left|right": "left"}])
def test_odd_columns_read_back(columns):
    trials = read_trials(study("A").assign(**columns))
    pd.testing.assert_frame_equal(reread(trials), trials)
