"""Predictions and exercises that check themselves, and name the usual mistakes."""

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from types import SimpleNamespace
from typing import Any

import mistune
import numpy as np
import traitlets

from rbitlab.errors import InputError
from rbitlab.widgets.base import (
    Download,
    Widget,
    code_html,
    download,
    plain_message,
    script,
    source,
)
from rbitlab.widgets.explorer import Explorer

_markdown: Any = mistune.create_markdown(plugins=["math"])
# By prompt, so that running a cell again replaces its exercise.
ON_THIS_PAGE: dict[str, "Exercise"] = {}
Test = Callable[[Any], object]


@dataclass(frozen=True, repr=False)
class Feedback:
    right: bool
    message: str

    def __repr__(self) -> str:
        return self.message

    def _repr_html_(self) -> str:
        return f'<div class="rb rb-feedback" data-right="{self.right}">{escape(self.message)}</div>'


class Exercise(Widget):
    """`right` is an answer that passes, and `wrong` holds one for each mistake, by its message."""

    _esm = script("exercises.js")
    feedback = traitlets.Dict().tag(sync=True)

    def __init__(
        self,
        prompt: str,
        right: Any,
        wrong: Mapping[str, Any],
        hints: Sequence[str],
        solution: str,
        **spec: Any,
    ) -> None:
        ON_THIS_PAGE[prompt] = self
        self.right, self.wrong = right, dict(wrong)
        self.attempts: list[tuple[str, Feedback]] = []
        texts = {
            "prompt": _markdown(prompt),
            "hints": list(map(_markdown, hints)),
            "solution": solution,
        }
        super().__init__(spec={"kind": type(self).__name__, **texts, **spec})

    def check(self, answer: Any) -> Feedback:
        feedback = self._judge(answer)
        self.attempts.append((self._written(answer), feedback))
        return feedback

    def on_check(self, answer: Any) -> None:
        self.feedback = vars(self.check(answer)) | {"answer": answer, "attempt": len(self.attempts)}

    def _judge(self, answer: Any) -> Feedback:
        raise NotImplementedError

    def _written(self, answer: Any) -> str:
        return str(answer)

    def _verdict(self, right: object, mistakes: Mapping[str, object], otherwise: str) -> Feedback:
        if right:
            return Feedback(True, "That is right.")
        return Feedback(
            False, next((message for message, made in mistakes.items() if made), otherwise)
        )


class Prediction(Exercise):
    def _judge(self, answer: str) -> Feedback:
        return self._verdict(answer == self.right, {}, f"The answer is “{self.right}”.")


class Question(Exercise):
    tolerance: float

    def _judge(self, answer: Any) -> Feedback:
        text = str(answer).strip().replace("−", "-").removesuffix(self.spec["unit"])
        try:
            value = float(text.removesuffix("%")) / (
                100 if text.endswith("%") and not self.spec["unit"] else 1
            )
        except ValueError:
            raise InputError("Type one number, such as 0.25 or 1200.") from None
        near = {
            message: abs(value - wrong) <= self.tolerance * abs(wrong)
            for message, wrong in self.wrong.items()
        }
        right = abs(value - self.right) <= self.tolerance * abs(self.right)
        return self._verdict(right, near, "Not yet. A hint may help.")


class Task(Exercise):
    explorer: Explorer
    goal: Test
    signs: dict[str, Test]

    def _judge(self, answer: Mapping[str, Any] | None) -> Feedback:
        """Judges the controls as they stand, or else with `answer` in place of their defaults."""
        explorer = self.explorer
        if answer is not None:
            explorer.set(
                **{name: control.default for name, control in explorer.controls.items()}
                | dict(answer)
            )
            explorer.wait()
        now = SimpleNamespace(result=explorer.current_result(), **explorer.arguments())
        made = {message: sign(now) for message, sign in self.signs.items()}
        return self._verdict(
            not any(made.values()) and self.goal(now), made, "Not yet. A hint may help."
        )

    def _written(self, answer: Any) -> str:
        return ", ".join(f"{name} = {value}" for name, value in self.explorer.values.items())


class Code(Exercise):
    cases: Sequence[tuple[Any, ...]]
    tolerance: float

    def _judge(self, answer: Callable[..., Any]) -> Feedback:
        try:
            given = self._outputs(answer)
        except Exception as error:
            return Feedback(False, plain_message(error))
        if any(output is None or output is ... for output in given):
            return Feedback(
                False, "Your function returns nothing yet. Fill it in, and run this cell again."
            )
        expected = self._outputs(self.right)
        misses = [
            f"For the arguments {case} you return {got}, and the answer is {want}."
            for case, got, want in zip(self.cases, given, expected, strict=True)
            if not self._same(got, want)
        ]
        made = {
            text: all(map(self._same, given, self._outputs(wrong)))
            for text, wrong in self.wrong.items()
        }
        return self._verdict(not misses, made, "".join(misses[:1]))

    def _outputs(self, function: Callable[..., Any]) -> list[Any]:
        return [function(*copy.deepcopy(case)) for case in self.cases]

    def _same(self, got: Any, want: Any) -> bool:
        try:
            return np.shape(got) == np.shape(want) and np.allclose(
                got, want, rtol=self.tolerance, atol=1e-12
            )
        except (TypeError, ValueError):
            return np.array_equal(np.asarray(got, dtype=object), np.asarray(want, dtype=object))

    def _written(self, answer: Any) -> str:
        return source(answer)


def predict(prompt: str, options: Sequence[str], *, answer: str, because: str) -> Prediction:
    """A guess to make before exploring. The answer stays folded until the student asks for it."""
    if answer not in options:
        raise InputError(f"The answer {answer!r} must be one of the options.")
    return Prediction(
        prompt, answer, {}, [], _markdown(f"**{answer}.** {because}"), options=list(options)
    )


def question(
    prompt: str,
    *,
    answer: float,
    solution: str,
    mistakes: Mapping[str, float],
    hints: Sequence[str] = (),
    unit: str = "",
    tolerance: float = 0.02,
) -> Question:
    """A number to work out, within a relative `tolerance`. Each mistake maps to the number it gives."""
    made = Question(prompt, answer, mistakes, hints, _markdown(solution), unit=unit)
    made.tolerance = tolerance
    return made


def task(
    prompt: str,
    explorer: Explorer,
    *,
    goal: Test,
    answer: Mapping[str, Any],
    solution: str,
    mistakes: Mapping[str, tuple[Test, Mapping[str, Any]]],
    hints: Sequence[str] = (),
) -> Task:
    """Something to achieve with an explorer's controls.

    `goal(now)` sees the controls as attributes, and `now.result`. A mistake maps to such a test, and to
    settings that commit it. Any mistake fails the task, even where the goal is met.
    """
    examples = {message: example for message, (_, example) in mistakes.items()}
    made = Task(prompt, answer, examples, hints, _markdown(solution), explorer=explorer.name)
    made.explorer, made.goal = explorer, goal
    made.signs = {message: sign for message, (sign, _) in mistakes.items()}
    return made


def exercise(
    prompt: str,
    *,
    answer: Callable[..., Any],
    cases: Sequence[tuple[Any, ...]],
    mistakes: Mapping[str, Callable[..., Any]],
    hints: Sequence[str] = (),
    solution: str = "",
    tolerance: float = 1e-6,
) -> Code:
    """A function to write, which `.check(function)` compares with `answer` and the mistakes on `cases`."""
    made = Code(prompt, answer, mistakes, hints, _markdown(solution) + code_html(source(answer)))
    made.cases, made.tolerance = cases, tolerance
    return made


def _answers() -> str:
    parts = ["# My answers"]
    for prompt, each in ON_THIS_PAGE.items():
        parts += [f"## {each.spec['kind']}", prompt]
        if not each.attempts:
            parts.append("Not answered.")
            continue
        written, feedback = each.attempts[-1]
        parts += [
            f"```\n{written.rstrip()}\n```",
            f"Attempt {len(each.attempts)}: {feedback.message}",
        ]
    return "\n\n".join(parts) + "\n"


def hand_in(lesson: str) -> Download:
    """A button that saves the latest answer to everything on the page."""
    return download(f"{lesson}-answers.md", _answers, "Download my answers")
