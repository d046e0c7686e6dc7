import csv
import io
import json
import os
import re
from pathlib import Path

import pytest

import rbitlab as rb
from rbitlab.serving.classroom import store as store_module
from rbitlab.serving.classroom.answers import answers_csv
from rbitlab.serving.classroom.folder import Folder
from rbitlab.serving.classroom.pooling import of_one_experiment
from rbitlab.serving.classroom.store import Store

KEY = "0000000a"


@pytest.fixture
def store(tmp_path):
    return Store(Folder(tmp_path))


def restarted(store):
    return Store(Folder(store.folder.path))


def the_answer(store):
    (student,) = restarted(store).students.values()
    return student.answers[KEY]


def as_downloaded(submission):
    return b"# Answers\r\n\r\n<!-- " + submission + b" -->\r\n"


def test_a_repeat_counts_once_also_after_a_restart(store, answers, trials):
    assert store.submit_answers(answers()) and store.submit_trials(trials())
    again = restarted(store)
    assert not again.submit_answers(answers()) and not again.submit_trials(trials())
    assert not again.take_file(as_downloaded(answers()))
    assert not again.take_file(trials().replace(b"\n", b"\r\n"))
    assert (again.students, again.runs) == (store.students, store.runs)
    assert len(rb.read_trials(store.folder.path / "trials")) == 10


def test_a_late_arrival_does_not_undo_a_newer_answer_or_name(store, answers):
    store.submit_answers(
        answers(name="Student 9", named=2, text="42", solved=True, at=2000, missed=[])
    )
    store.submit_answers(answers())
    answer = the_answer(store)
    assert (answer.text, answer.solved, answer.missed) == ("42", True, ["You added."])
    assert [student.name for student in store.students.values()] == ["Student 9"]


def test_a_vote_can_change_until_it_is_revealed_and_a_late_one_still_counts(store, answers):
    def vote(at, **votes):
        rounds = {name[-1]: option for name, option in votes.items()}
        store.submit_answers(answers(kind="Prediction", votes=rounds, at=at))
        return the_answer(store).votes

    vote(1, round1="No")
    assert vote(2, round1="Yes") == {"1": "Yes"}
    store.set_stage(KEY, 3)
    assert vote(3, round1="No", round2="No") == {"1": "Yes", "2": "No"}
    assert vote(4, round1="No", round2="Yes") == {"1": "Yes", "2": "No"}
    assert restarted(store).stages == {KEY: 3}


def test_a_student_cannot_overwrite_the_work_of_another(store, answers, trials):
    store.submit_answers(answers())
    store.take_file(as_downloaded(answers(at=1001)))  # which must leave the lock in place
    store.submit_trials(trials(techniques=["Quick"]))
    store = restarted(store)
    with pytest.raises(rb.InputError, match="Another browser"):
        store.submit_answers(answers(secret="b", text="0", at=9000))
    for other in (trials(outcomes="0000"), trials()):
        with pytest.raises(rb.InputError, match="other trials"):
            store.submit_trials(other)
    assert the_answer(store).text == "13" and len(store.runs["p-00000001"].rows) == 5
    assert b"a" * 32 not in next(store.folder.path.glob("answers/*")).read_bytes()


def test_a_finished_run_replaces_the_part_that_was_handed_in_before(store, trials):
    part = trials(techniques=["Quick"])
    assert [store.take_file(each) for each in (part, trials(), part)] == [True, True, False]
    assert len(restarted(store).runs["p-00000001"].rows) == 10


def test_a_write_that_fails_changes_nothing(store, answers, monkeypatch):
    store.submit_answers(answers())

    def full(_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as disk, pytest.raises(OSError, match="No space"):
        disk.setattr(os, "fsync", full)
        store.submit_answers(answers(text="42", at=2000))
    assert the_answer(store).text == "13" and len(os.listdir(store.folder.path / "answers")) == 1
    assert store.submit_answers(answers(text="42", at=2000))


def test_groups_are_dealt_evenly_around_those_that_were_chosen(store):
    seats = [f"{number:016x}" for number in range(8)]
    assert [store.seat(seat, "B") for seat in seats[:2]] == ["B", "B"]
    assert [restarted(store).seat(seat, "") for seat in seats[2:]] == list("AAABAB")
    assert [restarted(store).seat(seat, "") for seat in seats] == list("BBAAABAB")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b"{", b"[" * 5000, "not in the format"),
        (b'"version": 1', b'"version": 2', "newer rbitlab"),
        (b'"0000000000000001"', b'"../../0000000001"', "id is missing, too long"),
        (b'"Student 1"', b'"' + b"x" * 81 + b'"', "name is missing, too long"),
        (b'"at": 1000', b'"at": 1e30', "answers.0.at"),
        (b'"votes": {}', b'"votes": {"3": "Yes"}', "answers.0.votes"),
        (b'"text": "13"', b'"text": ["13"]', "answers.0.text"),
        (b'"secret"', b'"other"', "lack their secret"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_answers_are_refused_with_the_cause(store, answers, old, new, message):
    with pytest.raises(rb.InputError, match=message):
        store.submit_answers(answers().replace(old, new, 1))
    assert os.listdir(store.folder.path) == []


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b"p-00000001", b"../class", "participant is not"),
        (b'"Quick"', b'"=1+1"', "condition is not"),
        (b"Crop", b"@Crop", "item is not"),
        (b"104.0000", b"inf", "time_s is not"),
        (b"p-00000001", b"p-00000002", "several participants"),
        (b",J K\n", b"\n", "lacks a cell"),
        (b"key_pressed", b"name", "columns are not"),
        (b"Crop", b"\xff", "not a table"),
        (b"participant", b"\x89PNG", "neither a file of answers nor one of trials"),
    ],
)
def test_a_file_that_the_experiment_did_not_write_is_refused(store, trials, old, new, message):
    with pytest.raises(rb.InputError, match=message):
        store.take_file(trials().replace(old, new, 1))
    assert os.listdir(store.folder.path) == []


def test_a_class_and_each_students_file_have_a_limit(store, answers, trials, monkeypatch):
    monkeypatch.setattr(store_module, "MOST_STUDENTS", 1)
    store.submit_answers(answers()), store.submit_trials(trials()), store.seat("a" * 16, "")
    for one_more in (
        lambda: store.submit_answers(answers(student=2)),
        lambda: store.submit_trials(trials(participant=2)),
        lambda: store.seat("b" * 16, ""),
    ):
        with pytest.raises(rb.InputError, match="class is full"):
            one_more()
    with pytest.raises(rb.InputError, match="1 MB for each student"):
        for number in range(10):
            store.submit_answers(answers(key=f"{number:08}", text="é" * 20_000))
    assert next(store.folder.path.glob("answers/*")).stat().st_size <= 10**6


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("answers/1.json", '{"format": "rbitlab-answers", "version": 2}'),
        ("trials/notes.csv", "a,b"),
        ("seats.json", '{"format": "rbitlab-seats", "version": 1}'),
        ("stages.json", '{"format": "rbitlab-stages", "version": 1, "stages": {"a": 7}}'),
    ],
)
def test_a_damaged_or_newer_file_is_named_and_left_alone(tmp_path, name, content):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text(content)
    with pytest.raises(rb.InputError, match=f"{name} cannot be read.*move it elsewhere"):
        Store(Folder(tmp_path))


def test_the_csv_keeps_any_text_as_one_cell_that_is_no_formula(store, answers):
    texts = ["=1+1", " +1", "-1.8", "@x", "\t=x", 'a"\r=b,\nc', "half \ud83d"]
    for number, text in enumerate(texts):
        store.submit_answers(answers(student=number, name=text, text=text, prompt=text))
    table = answers_csv(store.students.values()).decode("utf-8-sig")
    rows = sorted(csv.DictReader(io.StringIO(table, "")), key=lambda row: row["student"])
    expected = [f"'{text}" for text in texts[:5]] + [texts[5], "half ?"]
    for column in ("name", "answer", "prompt"):
        assert [row[column] for row in rows] == expected


def test_a_students_words_cannot_stand_in_for_the_data_of_their_file(store, answers):
    typed = as_downloaded(answers(student=2))
    store.take_file(b"```\n" + typed + b"```\n" + as_downloaded(answers()))
    assert list(store.students) == [json.loads(answers())["id"]]


def test_one_students_own_plan_is_left_out_of_the_pool(store, trials):
    for number, techniques in enumerate(
        [["Mine", "Quick"], ["Quick"], ["Slow"], ["Slow", "Quick"]]
    ):
        store.submit_trials(trials(number, techniques=techniques))
    assert [run.id[-1] for run in of_one_experiment(store.runs.values())] == ["1", "2", "3"]


def test_the_formats_are_as_the_docs_show_them(store):
    docs = (Path(__file__).parents[3] / "docs" / "classroom.md").read_text("utf-8")
    example = json.loads(re.search(r"```json\n(.*?)```", docs, re.S)[1])
    store.take_file(as_downloaded(json.dumps(example).encode()))
    (stored,) = store.folder.path.glob("answers/*.json")
    assert json.loads(stored.read_bytes()) == example | {"lock": ""}
    header = answers_csv([]).decode("utf-8-sig")
    listed = re.search(r"Its columns are (.*?)\. ", docs, re.S)[1]
    assert re.findall(r"\w+", header) == re.findall(r"`(\w+)`", listed)
