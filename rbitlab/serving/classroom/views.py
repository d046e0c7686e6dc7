"""The parts of the instructor's page that change, as HTML. None has a name or a student's words."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rbitlab.serving.classroom.lessons import Asked, Progress, answers_to, count_votes
from rbitlab.serving.classroom.pooling import of_one_experiment
from rbitlab.serving.classroom.room import Room
from rbitlab.serving.classroom.store import CLOSED_ROUNDS
from rbitlab.serving.common import TEMPLATES
from rbitlab.serving.pages import Page


def _render(name: str, **values: Any) -> str:
    return TEMPLATES.get_template(f"instructor/{name}.html").render(**values)


def headcount(room: Room) -> str:
    """Someone who has only begun the experiment has a seat, but no name or answers yet."""
    count = max(len(room.store.students), len(room.store.seats))
    return "1 student" if count == 1 else f"{count} students"


def latest_lesson(room: Room, lessons: list[Page]) -> str:
    """The name of the lesson that most students answered last, or of the first if none has."""
    names = {page.title: page.name for page in lessons}
    latest = (
        max(student.answers.values(), key=lambda answer: answer.at).lesson
        for student in room.store.students.values()
        if student.answers
    )
    counts = Counter(names[title] for title in latest if title in names)
    return max((page.name for page in lessons), key=counts.__getitem__, default="")


def _of_a_lesson(view: Callable[[Room, list[Asked]], str]) -> Callable[[Room, Path | None], str]:
    """Stands in for the view until the lesson's exercises are known."""

    def shown(room: Room, notebook: Path | None) -> str:
        if not notebook:
            return _render("notice", text="Choose a lesson.")
        exercises = room.exercises[notebook.name]
        exercises.refresh(notebook.stat().st_mtime_ns, notebook)
        if exercises.result is None:
            return _render("notice", text=exercises.problem or "Reading the lesson…")
        return view(room, exercises.result)

    return shown


def _votes(room: Room, exercises: list[Asked]) -> str:
    polls = []
    for asked in (each for each in exercises if each.kind == "Prediction"):
        answers = answers_to(asked, room.store.students.values())
        stage = room.store.stages.get(asked.key, 0)
        voters = sum(count_votes(asked, answers, "1" if stage < 2 else "2").values())
        # The counts of a round stay on the server until it is revealed.
        rounds = [count_votes(asked, answers, round_) for round_ in CLOSED_ROUNDS[stage]]
        if answers or not asked.folded:
            polls.append({"asked": asked, "stage": stage, "voters": voters, "rounds": rounds})
    return _render("votes", polls=polls, live=bool(room.access))


def _progress(room: Room, exercises: list[Asked]) -> str:
    students = room.store.students.values()
    keys = {asked.key for asked in exercises}
    begun = sum(not keys.isdisjoint(student.answers) for student in students)
    rows = [
        (asked, Progress.of(asked, answers))
        for asked in exercises
        if asked.kind != "Prediction"
        and ((answers := answers_to(asked, students)) or not asked.folded)
    ]
    return _render("progress", rows=rows, begun=begun)


def _experiment(room: Room, _notebook: Path | None) -> str:
    runs = of_one_experiment(room.store.runs.values())
    if runs:
        # The store is part of the version, as the same files may be given again to a new one.
        room.pooled.refresh((room.store, *((run.id, len(run.rows)) for run in runs)), runs)
    return _render(
        "experiment",
        live=bool(room.access),
        seats=Counter(room.store.seats.values()),
        count=len(runs),
        left_out=len(room.store.runs) - len(runs),
        firsts=sorted(Counter(run.techniques[0] for run in runs).items()),
        pooled=room.pooled,
    )


def _files(room: Room, _notebook: Path | None) -> str:
    students = room.store.students.values()
    return _render(
        "files",
        students=len(students),
        nameless=sum(not student.name for student in students),
        answers=sum(bool(each.text) for student in students for each in student.answers.values()),
        runs=len(room.store.runs),
    )


VIEWS = {
    "join": lambda room, _notebook: "",
    "votes": _of_a_lesson(_votes),
    "progress": _of_a_lesson(_progress),
    "experiment": _experiment,
    "files": _files,
}
