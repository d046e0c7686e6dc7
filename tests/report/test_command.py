import re
import shlex
from dataclasses import replace

import pytest

from rbitlab import report
from rbitlab.cli import main
from rbitlab.inference.analysis import Study, analyze
from rbitlab.logs.flags import in_flags
from rbitlab.study.samples import separate_delays, three_techniques


@pytest.fixture
def log(tmp_path):
    separate_delays().to_csv(tmp_path / "log.csv", index=False)
    return str(tmp_path / "log.csv")


def refusal(*arguments):
    with pytest.raises(SystemExit) as stopped:
        main(["analyze", *map(str, arguments)])
    return stopped.value.code


def test_the_flags_choose_what_to_compare(tmp_path, capsys):
    trials = three_techniques().query("condition != 'Menus'")
    person = trials["participant"].str[1:].astype(int)
    trials.assign(hand=person % 2, age=20 + person).to_csv(tmp_path / "log.csv", index=False)
    flags = ["--tests", "last", "--covariate", "age", "--by", "hand", "--chance", "1/10"]
    main(["analyze", str(tmp_path / "log.csv"), "--model", "EF", *flags])
    printed = capsys.readouterr().out
    assert "tests='last', covariates=['age'], by='hand', chance=0.1" in printed
    assert "The second factor: hand" in printed


def test_it_prints_the_report_and_saves_it(log, tmp_path, capsys):
    study = replace(Study.read([log]), wording=in_flags)
    main(["analyze", log, "--report", str(tmp_path / "out.html")])
    assert capsys.readouterr().out == report.as_text(analyze(study)) + "\n"
    assert "<h2>Recall differed, but the schedule may be why</h2>" in (
        tmp_path / "out.html"
    ).read_text(encoding="utf-8")


def test_a_column_can_be_declined_and_a_model_forced(log, capsys):
    main(["analyze", log, "--column", "condition=", "--model", "act-r"])
    assert (
        "There is one condition, so nothing to compare. The ACT-R model" in capsys.readouterr().out
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.csv"], "missing.csv"),
        (["--model", "x"], "--model must be one of EF"),
        (["--report", "log.csv"], "ends in .html"),
        (["--column", "item"], "ROLE=NAME"),
        (["--column", "item=word"], "--column item=NAME"),
        (["--session-gap", "86,400"], "'86,400' is not understood"),
    ],
)
def test_an_error_is_one_message(log, arguments, message):
    assert message in refusal(log, *arguments)


@pytest.mark.parametrize(
    ("name", "answers"),
    [
        ("bare_milliseconds", {"--time-unit": "ms"}),
        ("clock_restarts_each_session", {"--session-gap": "86400"}),
        ("durations_but_no_clock", {"--intertrial": "2", "--block-pause": "30"}),
        ("each_item_once", {"--studied-at": "0"}),
    ],
)
def test_a_question_names_the_flags_that_answer_it(shared, name, answers, capsys):
    path = str(shared / "inputs" / "ask" / f"{name}.csv")
    assert set(re.findall(r", add (--\S+)", refusal(path))) >= set(answers)
    main(["analyze", path, "--column", "rt=", *(word for pair in answers.items() for word in pair)])
    assert "Model check" in capsys.readouterr().out


def test_a_value_may_begin_with_a_minus(tmp_path, capsys):
    trials = separate_delays()
    trials.replace({"correct": {0: -1}}).to_csv(path := tmp_path / "log.csv", index=False)
    assert "--outcomes" in refusal(path)
    main(["analyze", str(path), "--outcomes", "-1=0", "--model", "EF"])
    assert f"{trials['correct'].mean():.0%} were recalled" in capsys.readouterr().out


def test_the_advice_can_be_pasted(tmp_path, capsys):
    trials = separate_delays()
    typed = trials["correct"].map({1: "Key", 0: "other"})
    log = trials.drop(columns="correct").assign(**{"Given answer": typed, "target": "key"})
    log.to_csv(path := tmp_path / "log.csv", index=False)
    question = refusal(path)
    assert "columns=" not in question
    flags = shlex.split(re.search(r", add (.*)\.$", question, re.M)[1])
    main(["analyze", str(path), *flags, "--keep", "condition=Soon", "--model", "EF"])
    printed = " ".join(capsys.readouterr().out.split())
    soon = trials[trials["condition"] == "Soon"]
    assert f"{soon['correct'].mean():.0%} were recalled" in printed


def test_it_opens_with_the_study_as_understood(tmp_path, capsys):
    trials = separate_delays()
    trials.assign(participant=trials["participant"].str[1:]).to_csv(tmp_path / "log.csv")
    main(["analyze", str(tmp_path / "log.csv"), "--model", "EF"])
    opening = " ".join(capsys.readouterr().out.split("How each column")[0].split())
    assert "The same 24 people are in both conditions" in opening
    assert "add --column participant=condition --column participant=participant" in opening
