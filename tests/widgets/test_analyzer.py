import io

import pandas as pd
import pytest

from rbitlab import InputError
from rbitlab.study.samples import separate_delays
from rbitlab.widgets.analyzer.page import Analyzer


def settle(page):
    for card in page.children:
        card.wait()
    return page


def upload(page, name, content):
    page.data.on_chunk("files", 0, 0, content)
    page.data.set(files=[name])
    return settle(page)


def answer(page, **values):
    page.data.set(**values)
    return settle(page)


def asked(page):
    always = {"files", "sample", "refresh_on_failure"}
    return {name for name, control in page.data.controls.items() if not control.group} - always


@pytest.fixture(scope="module")
def page():
    return Analyzer()


@pytest.mark.parametrize(
    ("name", "answers"),
    [
        ("bare_milliseconds", {"time_unit": "ms"}),
        ("clock_restarts_each_session", {"session_gap": "86400"}),
        ("durations_but_no_clock", {"intertrial": "2", "block_pause": "30"}),
        ("each_item_once", {"studied_at": "0"}),
    ],
)
def test_only_the_needed_question_is_asked(page, shared, name, answers):
    upload(page, "log.csv", (shared / "inputs" / "ask" / f"{name}.csv").read_bytes())
    assert asked(page) >= set(answers) and len(asked(page)) <= 4 and page.analysis is None
    assert answer(page, **answers, column_rt="None").analysis.comparison


def test_nothing_of_one_log_outlives_it(page):
    trials = separate_delays()
    upload(page, "first.csv", trials.to_csv(index=False).encode())
    answer(page, refresh_on_failure="no", column_condition="None")
    assert page.analysis.comparison is None and not page.analysis.table.traces.exposure.all()

    upload(page, "second.csv", trials.rename(columns={"correct": "x"}).to_csv(index=False).encode())
    assert asked(page) == {"column_correct", "column_response", "column_target"}
    assert all(card.shown["empty"] for card in page.children[1:])
    with pytest.raises(InputError, match="no result"):
        page.verdict.on_download("report.html")

    answer(page, column_correct="x")
    assert page.analysis.comparison and page.analysis.table.traces.exposure.all()


def test_a_mistyped_answer_is_named_and_can_be_mended(page):
    words = separate_delays().replace({"correct": {1: "sure", 0: "lost"}})
    upload(page, "words.csv", words.to_csv(index=False).encode())
    assert asked(page) == {"outcomes", "column_correct"}
    assert "not understood" in answer(page, outcomes="sure").data.shown["html"]
    assert (
        answer(page, outcomes="sure=1; lost=0").analysis.table.correct.sum()
        == separate_delays().correct.sum()
    )


def test_a_workbook_asks_for_its_sheet(page):
    trials, book = separate_delays().query("item == item.iloc[0]"), io.BytesIO()
    with pd.ExcelWriter(book) as writer:
        trials.to_excel(writer, sheet_name="All", index=False)
        trials.query("condition == 'Soon'").to_excel(writer, sheet_name="Soon", index=False)
    upload(page, "book.xlsx", book.getvalue())
    assert asked(page) == {"sheet"} and "Soon" in page.data.shown["html"]
    assert list(answer(page, sheet="Soon").analysis.estimates) == ["Soon"]
    assert answer(page, sheet="All").analysis.comparison


def test_feedback_is_not_said_until_the_user_says_it(page):
    upload(page, "log.csv", separate_delays().to_csv(index=False).encode())
    assert page.data.values["refresh_on_failure"] == "Not said"
    assert "exposure" not in page.study.reading.trials
    assert "Not stated in the log" in page.data.shown["html"]
    assert answer(page, refresh_on_failure="yes").study.reading.trials["exposure"].all()


def test_a_question_keeps_its_whole_cause_and_names_controls(page):
    trials = separate_delays().rename(columns={"time_s": "Elapsed. Time"})
    trials["Elapsed. Time"] *= 1000
    shown = upload(page, "slow.csv", trials.to_csv(index=False).encode()).data.shown["html"]
    assert "Elapsed. Time&#x27; has no unit" in shown
    assert "answer “What unit are the times in?”" in shown and "time_unit" not in shown


def test_two_columns_make_one_participant_and_rows_can_be_chosen(page):
    trials = separate_delays()
    trials["participant"] = trials["participant"].str[1:]
    upload(page, "groups.csv", trials.to_csv(index=False).encode())
    assert "The same 24 people are in both conditions" in page.data.shown["html"]
    answer(page, second_participant="condition", drop="participant=01; participant=02")
    assert "Between participants, in groups of 22, 22" in page.data.shown["html"]


@pytest.mark.parametrize(
    "content", [b"", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", b"item,time_s,correct\n"]
)
def test_a_file_that_is_no_log_gets_a_message(page, content):
    assert 'class="rb-error"' in upload(page, "log.csv", content).data.shown["html"]
    assert page.analysis is None


def test_the_preview_of_a_wide_log_shows_the_columns_in_use(page):
    trials = separate_delays().rename(columns={"participant": "subject"})
    unused = pd.DataFrame("x", trials.index, [f"setting {n}" for n in range(45)])
    upload(page, "wide.csv", unused.join(trials).to_csv(index=False).encode())
    assert "subject → participant" in page.data.shown["html"]
