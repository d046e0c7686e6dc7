"""A lesson's exercises, and how the class did on them.

The projector takes every word from the notebook and only counts from the students, so nothing that
a browser sends can appear on it.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from rbitlab.serving.classroom.answers import Answer, Student


@dataclass(frozen=True)
class Asked:
    """An exercise. `prompt` and `solution` are HTML, and only a prediction has `options`."""

    key: str
    kind: str
    heading: str
    prompt: str
    solution: str
    mistakes: list[str]
    options: list[str]
    folded: bool


def exercises_of(notebook: Path) -> list[Asked]:
    """Run the notebook as its dashboard does. This takes over its process."""
    from ipywidgets import Widget

    from rbitlab.serving.export.execution import executed
    from rbitlab.widgets.exercises import ON_THIS_PAGE
    from rbitlab.widgets.folds import Fold

    made: list[Widget] = []
    Widget.on_widget_constructed(made.append)
    with executed(notebook):
        main_path = set(ON_THIS_PAGE)
        for widget in made:  # The list grows, so folds within folds are opened too.
            if isinstance(widget, Fold):
                widget.open()
    return [
        Asked(
            key=exercise.spec["key"],
            kind=exercise.spec["kind"],
            heading=exercise.heading,
            prompt=exercise.spec["prompt"],
            solution=exercise.spec["solution"],
            mistakes=list(exercise.wrong),
            options=exercise.spec.get("options", []),
            folded=prompt not in main_path,
        )
        for prompt, exercise in ON_THIS_PAGE.items()
    ]


def answers_to(asked: Asked, students: Iterable[Student]) -> list[Answer]:
    return [student.answers[asked.key] for student in students if asked.key in student.answers]


def count_votes(asked: Asked, answers: list[Answer], round_: str) -> dict[str, int]:
    votes = Counter(answer.votes.get(round_) for answer in answers)
    return {option: votes[option] for option in asked.options}


@dataclass(frozen=True)
class Progress:
    """`mistaken` counts those who ever made the commonest `mistake`, solved since or not."""

    solved: int
    trying: int
    mistake: str
    mistaken: int

    @classmethod
    def of(cls, asked: Asked, answers: list[Answer]) -> "Progress":
        solved = sum(answer.solved for answer in answers)
        trying = sum(bool(answer.text) and not answer.solved for answer in answers)
        made = Counter(
            mistake for mistake in asked.mistakes for answer in answers if mistake in answer.missed
        )
        mistake, mistaken = made.most_common(1)[0] if made else ("", 0)
        return cls(solved, trying, mistake, mistaken)
