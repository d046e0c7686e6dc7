import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rbitlab import InputError, read_log, read_trials
from rbitlab.logs import NeedsOption
from rbitlab.logs.cells import numbers


@given(
    st.lists(st.integers(0, 10**11), min_size=1),
    st.sampled_from([",.", ".,", " ,", "'.", "\u202f,"]),
)
def test_numbers_in_any_style(cents, style):
    texts = [f"{cent / 100:,.2f}".translate(str.maketrans(",.", style)) for cent in cents]
    assert numbers(pd.Series(texts))[0].tolist() == [cent / 100 for cent in cents]


@pytest.mark.parametrize(("cells", "decimal"), [(["1,618", "2,002"], "."), (["1.618", "896"], ",")])
def test_a_mark_that_could_be_either_is_asked_about(cells, decimal):
    with pytest.raises(NeedsOption, match="decimal="):
        numbers(pd.Series(cells))
    assert numbers(pd.Series(cells), decimal)[0][0] == 1618


def test_a_point_is_decimal_where_commas_separate_the_cells():
    text = "item,time_s,correct\na,0,\na,120,1\na,733.586,0\n"
    assert read_trials(("log.csv", text.encode()))["time_s"].tolist() == [0, 120, 733.586]
    with pytest.raises(NeedsOption, match="decimal="):
        read_trials(("log.csv", text.replace(",", ";").encode()))


@pytest.mark.parametrize(
    "words", [("CORRECT", "Incorrect", "STUDY"), ("TRUE", "false", "null"), ("y", "n", "NA")]
)
def test_outcome_words(words, clean, same, upload):
    same(
        read_trials(
            upload(
                clean.assign(
                    correct=clean["correct"].map({1: words[0], 0: words[1]}).fillna(words[2])
                )
            )
        )
    )


def test_outcomes_that_are_not_known_are_asked_about(clean, same):
    coded = clean.assign(correct=clean["correct"].replace(0, 2))
    with pytest.raises(NeedsOption, match="holds '2'") as asked:
        read_trials(coded)
    assert asked.value.choices == ("2",)
    same(read_trials(coded, outcomes={2: 0}))


def test_an_empty_outcome_column_is_mended_by_another(clean, same):
    table = clean.assign(ok=clean["correct"], correct=np.nan)
    with pytest.raises(NeedsOption, match="no outcomes"):
        read_trials(table)
    same(read_trials(table, {"correct": "ok"}))


@pytest.mark.parametrize("study", ["study", "Study 1", "learning_phase"])
def test_study_trials_are_not_scored(study, clean, same):
    table = clean.assign(
        phase=np.where(clean["block"] == 1, study, "test"), correct=clean["correct"].fillna(1)
    )
    same(read_trials(table))
    assert read_trials(table, {"phase": None})["correct"].notna().all()


def test_phases_and_conditions_are_told_apart_by_their_cells(clean, same):
    same(
        read_trials(
            clean.assign(
                type=clean["condition"].map({"menu": "feedback", "gesture": "feedback later"})
            )
        )
    )
    menu = clean[clean["condition"] == "menu"]
    assert "condition" not in read_trials(
        menu.assign(condition=np.where(menu["block"] == 1, "study", "test"))
    )
    assert "condition" in read_trials(
        menu.assign(condition=np.where(menu["item"] == "save", "study", "test"))
    )


def test_a_failed_test_may_not_refresh(clean):
    assert "exposure" not in read_trials(clean)
    assert (
        read_trials(clean, refresh_on_failure=False)["exposure"].tolist()
        == (clean["correct"] != 0).tolist()
    )


def test_response_times(clean, same):
    bare = clean.rename(columns={"rt_s": "latency"})
    same(read_trials(bare.assign(latency=bare["latency"] * 1000)))
    with pytest.raises(NeedsOption, match="rt_unit"):
        read_trials(bare.assign(latency=90))
    clean.loc[4:6, "rt_s"] = [0, -1, np.inf]
    assert read_trials(clean)["rt_s"][4:8].isna().tolist() == [True, True, True, False]


def test_names_that_look_missing_or_numeric_stay_names(clean, upload):
    renamed = clean.replace({"save": "7", "undo": "007", "copy": "NA", "paste": "null"})
    assert read_trials(upload(renamed))["item"].tolist() == renamed["item"].tolist()


def test_letter_case(clean, same):
    assert read_trials(clean.replace({"save": "a", "undo": "A"}))["item"].nunique() == 4
    for role in ("participant", "condition", "item"):
        typed = clean.copy()
        typed.loc[5, role] = typed.loc[5, role].upper()
        with pytest.raises(NeedsOption, match="line 6.*match_case"):
            read_trials(typed)
        same(read_trials(typed, match_case=False))


def test_other_columns_are_kept_and_roles_can_be_declined(clean, upload):
    trials = read_trials(
        upload(clean.assign(age=31.5, hand="left"), sep=";", decimal=","), {"condition": None}
    )
    assert "condition" not in trials
    assert trials.loc[0, ["age", "hand", "condition (unused)"]].tolist() == [31.5, "left", "menu"]


def test_two_columns_for_one_role_are_asked_about(clean, same):
    table = clean.rename(columns={"item": "word"}).assign(cue="x")
    with pytest.raises(NeedsOption, match="'word', 'cue'"):
        read_trials(table)
    same(read_trials(table, {"item": "word"}))


def test_a_lost_trial_is_never_silent(clean):
    clean.loc[9, "time_s"] = np.nan
    with pytest.warns(UserWarning, match=r"no time \(line 10\)"):
        assert len(read_trials(clean)) == len(clean) - 1
    clean.loc[clean["block"] == 1, "time_s"] = np.nan
    with pytest.raises(InputError, match="empty on 25 of 96"):
        read_log(clean)


@pytest.mark.parametrize(
    "options",
    [
        {"time_unit": "weeks"},
        {"session_gap": -1},
        {"session_gap": "a day"},
        {"columns": {"who": "x"}},
        {"unit": "s"},
    ],
)
def test_bad_options_are_named(options, clean):
    with pytest.raises(InputError, match=next(iter(options))):
        read_trials(clean, **options)
