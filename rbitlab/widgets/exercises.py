"""Predictions and exercises that check themselves, and name the usual mistakes."""

import copy
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from types import SimpleNamespace
from typing import Any

import numpy as np
import traitlets

from rbitlab.errors import require
from rbitlab.text import number, with_minus_signs
from rbitlab.widgets.base import Widget, plain_message, script
from rbitlab.widgets.controls import Slider
from rbitlab.widgets.explorer import Explorer
from rbitlab.widgets.listing import code_html, source
from rbitlab.widgets.markdown import markdown_html
from rbitlab.widgets.typed import readings

_MOST_SETTINGS_NAMED = 3
# By prompt, so that running a cell again replaces its exercise.
ON_THIS_PAGE: dict[str, "Exercise"] = {}
# Says whether something holds of an explorer's controls and result.
Condition = Callable[[Any], object]


@dataclass(frozen=True, repr=False)
class Feedback:
    """Whether an answer is right, and what to tell the student."""

    right: bool
    message: str

    def __repr__(self) -> str:
        return self.message

    def _repr_html_(self) -> str:
        return f'<div class="rb rb-feedback" data-right="{self.right}">{escape(self.message)}</div>'


_RIGHT = Feedback(True, "That is right.")


class Exercise(Widget):
    """What every kind of exercise has. Each kind writes `_judge`.

    Attributes
    ----------
    right
        An answer that passes.
    wrong : dict
        By its message, an answer that commits each known mistake.
    attempts : list of (str, Feedback)
        What the student has answered so far.
    draft : str
        What stands in the answer's box, checked or not. Only JupyterLab reports it.
    """

    _esm = script("kept.js", "room.js", "exercises.js")
    feedback = traitlets.Dict().tag(sync=True)
    heading: str
    solution_heading = "Worked solution"

    def __init__(
        self,
        prompt: str,
        right: Any,
        wrong: Mapping[str, Any],
        hints: Sequence[str],
        solution_html: str,
        details: Mapping[str, Any],
    ) -> None:
        """`details` are what the browser needs for this kind alone."""
        ON_THIS_PAGE[prompt] = self
        self.right = right
        self.wrong = dict(wrong)
        self.attempts: list[tuple[str, Feedback]] = []
        self.draft = ""
        self._attempts_lost = 0  # of those before a reload, only the last is restored
        spec = {
            "kind": type(self).__name__,
            # An exercise that is rewritten starts afresh.
            "key": f"{zlib.crc32((prompt + solution_html).encode()):08x}",
            "place": list(ON_THIS_PAGE).index(prompt),
            "heading": self.heading,
            "solution_heading": self.solution_heading,
            "prompt": markdown_html(prompt),
            "markdown": prompt,
            "hints": [markdown_html(hint) for hint in hints],
            "solution": solution_html,
        }
        super().__init__(spec={**spec, **details})

    def check(self, answer: Any) -> Feedback:
        """Judge an answer, and keep it for handing in."""
        feedback = self._judge(answer)
        self.attempts.append((self._written(answer), feedback))
        return feedback

    def on_check(self, answer: Any) -> dict[str, Any]:
        self.check(answer)
        self._show_last_attempt()
        return self._last_attempt()

    def on_draft(self, text: str) -> None:
        self.draft = str(text)

    def on_restore(self, checked: dict[str, Any]) -> None:
        """Take back the last attempt that the browser kept of an earlier visit."""
        if not self.attempts:
            feedback = Feedback(bool(checked["right"]), str(checked["message"]))
            self._attempts_lost = int(checked["attempt"]) - 1
            self.attempts.append((str(checked["written"]), feedback))
            self._show_last_attempt()

    def as_kept(self) -> dict[str, Any]:
        """The answer, in the form that `kept.js` describes."""
        missed = (feedback.message for _, feedback in self.attempts if not feedback.right)
        return {
            "kind": self.spec["kind"],
            "prompt": self.spec["markdown"],
            "draft": self.draft,
            "checked": self._last_attempt() if self.attempts else None,
            "solved": any(feedback.right for _, feedback in self.attempts),
            "missed": [message for message in dict.fromkeys(missed) if message in self.wrong],
        }

    def _last_attempt(self) -> dict[str, Any]:
        written, feedback = self.attempts[-1]
        return vars(feedback) | {
            "written": written,
            "attempt": self._attempts_lost + len(self.attempts),
            "named": feedback.message in self.wrong,
        }

    def _show_last_attempt(self) -> None:
        self.feedback = self._last_attempt()

    def _judge(self, answer: Any) -> Feedback:
        raise NotImplementedError

    def _written(self, answer: Any) -> str:
        """The answer, as the file to hand in shows it."""
        return str(answer)


class Prediction(Exercise):
    """The widget that `predict` makes."""

    heading = "Predict first (or skip)"
    solution_heading = "Show the answer"

    def _judge(self, answer: str) -> Feedback:
        if answer == self.right:
            return _RIGHT
        return Feedback(False, f"The answer is “{self.right}”.")


class Explanation(Exercise):
    """The widget that `explain` makes. Any words are accepted: the student does the comparing."""

    heading = "Say it in your own words"
    solution_heading = "A model answer"

    def _judge(self, answer: str) -> Feedback:
        require(str(answer).strip(), "Write your own answer first. One sentence is enough.")
        return Feedback(True, "Your answer is kept, not marked. Compare it with the model answer.")


class Question(Exercise):
    """The widget that `question` makes."""

    heading = "Work it out"
    tolerance: float

    def _judge(self, answer: Any) -> Feedback:
        # An answer above 1 is no share, so "2.2%" can only mean 2.2 percentage points.
        unit = self.spec["unit"] or ("%" if abs(self.right) > 1 else "")
        values = readings(str(answer), unit)
        require(values, "Type one number, such as 0.25 or 1200.")
        if self._near(values, self.right):
            return _RIGHT
        for message, wrong in self.wrong.items():
            if self._near(values, wrong):
                return Feedback(False, message)
        if self.spec["unit"] == "%" and self._near(values, self.right / 100):
            return Feedback(False, "That is the share. Multiply it by 100 to give a percentage.")
        side = "high" if values[0] > self.right else "low"
        return Feedback(False, with_minus_signs(f"Not yet: {number(values[0])} is too {side}."))

    def _near(self, values: list[float], target: float) -> bool:
        return any(abs(value - target) <= self.tolerance * abs(target) for value in values)


class Task(Exercise):
    """The widget that `task` makes."""

    heading = "Try it"
    explorer: Explorer
    goal: Condition
    mistakes: dict[str, Condition]

    def _judge(self, answer: Mapping[str, Any] | None) -> Feedback:
        """Judge the controls as they stand, or else with `answer` in place of their defaults."""
        explorer = self.explorer
        if answer is not None:
            defaults = {name: control.default for name, control in explorer.controls.items()}
            explorer.set(**(defaults | dict(answer))).wait()
        now = SimpleNamespace(result=explorer.current_result(), **explorer.arguments())
        for message, is_made in self.mistakes.items():
            if is_made(now):
                return Feedback(False, message)
        return _RIGHT if self.goal(now) else Feedback(False, self._settings_that_are_off())

    def _settings_that_are_off(self) -> str:
        """They are set against the worked solution, as other settings may meet the goal too."""
        controls = self.explorer.controls
        differences = []
        for name in dict.fromkeys([*self.right, *controls]):
            control = controls[name]
            now = self.explorer.values[name]
            wanted = control.clean(self.right[name]) if name in self.right else control.default
            if now == wanted or not control.linked:
                continue
            how = "different"
            if type(control) is Slider:
                how = "higher" if wanted > now else "lower"
            differences.append(f"“{control.label}” is {how}")
        if not differences:
            return "Not yet. A hint may help."
        named = " and ".join(differences[:_MOST_SETTINGS_NAMED])
        return f"Not yet. In the worked solution, {named}."

    def _show_last_attempt(self) -> None:
        with self.hold_sync():
            super()._show_last_attempt()
            self.mark_if_outdated()

    def mark_if_outdated(self, _change: object = None) -> None:
        """Feedback is about the settings that were checked, and lapses when they change."""
        outdated = bool(self.feedback) and self.feedback["written"] != self._written(None)
        if outdated != self.feedback.get("outdated", False):
            self.feedback = self.feedback | {"outdated": outdated}

    def _written(self, answer: Any) -> str:
        values = self.explorer.status["values"]
        return ", ".join(f"{name} = {value}" for name, value in values.items())


class Code(Exercise):
    """The widget that `exercise` makes."""

    heading = "Write the code"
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
        if not misses:
            return _RIGHT
        for message, wrong in self.wrong.items():
            if all(map(self._same, given, self._outputs(wrong))):
                return Feedback(False, message)
        return Feedback(False, misses[0])

    def _outputs(self, function: Callable[..., Any]) -> list[Any]:
        # A student's function may change its arguments.
        return [function(*copy.deepcopy(case)) for case in self.cases]

    def _same(self, got: Any, want: Any) -> bool:
        try:
            if np.shape(got) != np.shape(want):
                return False
            return np.allclose(got, want, rtol=self.tolerance, atol=1e-12)
        except (TypeError, ValueError):  # not numbers, or rows of unequal lengths
            return np.array_equal(np.asarray(got, dtype=object), np.asarray(want, dtype=object))

    def _written(self, answer: Any) -> str:
        return source(answer)


def predict(prompt: str, options: Sequence[str], *, answer: str, because: str) -> Prediction:
    """Ask for a guess before exploring. The answer stays folded until the student asks for it.

    Parameters
    ----------
    prompt : str
        Markdown, with `$maths$`.
    options : sequence of str
        The buttons, as plain text.
    answer : str
        The right option.
    because : str
        Why, in Markdown.

    Returns
    -------
    Prediction
        The widget, to end a cell with.

    Examples
    --------
    >>> from rbitlab.widgets import predict
    >>> guess = predict("With time, recall…", ["Rises", "Falls"], answer="Falls", because="Decay.")
    >>> guess.check("Rises")
    The answer is “Falls”.
    """
    require(answer in options, f"The answer {answer!r} must be one of the options.")
    solution = markdown_html(f"**{answer}.** {because}")
    return Prediction(prompt, answer, {}, [], solution, {"options": list(options)})


def explain(prompt: str, model_answer: str) -> Explanation:
    """Ask for an answer in a sentence. The model answer is shown once the student has written one.

    Parameters
    ----------
    prompt : str
        Markdown, with `$maths$`.
    model_answer : str
        A good answer, in Markdown.

    Returns
    -------
    Explanation
        The widget, to end a cell with.

    Examples
    --------
    >>> from rbitlab.widgets import explain
    >>> asked = explain("Why does a slow technique look worse?", "Its tests come later.")
    >>> asked.check("People have longer to forget.")
    Your answer is kept, not marked. Compare it with the model answer.
    """
    return Explanation(prompt, model_answer, {}, [], markdown_html(model_answer), {})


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
    """Ask for a number.

    Parameters
    ----------
    prompt : str
        Markdown, with `$maths$`.
    answer : float
        The right number.
    solution : str
        The worked solution, in Markdown.
    mistakes : mapping of str to float
        By its message, the number that each usual mistake gives.
    hints : sequence of str
        In Markdown. Each has a fold of its own.
    unit : str
        Shown after the box. The student may type it too.
    tolerance : float
        How far off a number may be, as a share of the answer.

    Returns
    -------
    Question
        The widget, to end a cell with.

    Examples
    --------
    >>> from rbitlab.widgets import question
    >>> asked = question(
    ...     "Give the half-life at α = 0.01.",
    ...     answer=69.3,
    ...     unit="s",
    ...     solution="ln 2 / α",
    ...     mistakes={"Use ln 2.": 100},
    ... )
    >>> asked.check("100 s")
    Use ln 2.
    """
    made = Question(prompt, answer, mistakes, hints, markdown_html(solution), {"unit": unit})
    made.tolerance = tolerance
    return made


def task(
    prompt: str,
    explorer: Explorer,
    *,
    goal: Condition,
    answer: Mapping[str, Any],
    solution: str,
    mistakes: Mapping[str, tuple[Condition, Mapping[str, Any]]],
    hints: Sequence[str] = (),
) -> Task:
    """Ask for something to be achieved with an explorer's controls.

    Parameters
    ----------
    prompt : str
        Markdown, with `$maths$`.
    explorer : Explorer
        What `explore` returned.
    goal : callable
        `goal(now)` says whether the task is done. `now` has the controls as attributes, and the
        study's result as `now.result`.
    answer : mapping
        Settings that achieve it. The other controls keep their defaults.
    solution : str
        The worked solution, in Markdown.
    mistakes : mapping of str to (callable, mapping)
        By its message, a function like `goal` that spots each usual mistake, and settings that
        commit it. Any mistake fails the task, even where the goal is met.
    hints : sequence of str
        In Markdown. Each has a fold of its own.

    Returns
    -------
    Task
        The widget, to end a cell with.

    Examples
    --------
    >>> from rbitlab.plots import View
    >>> from rbitlab.widgets import explore, task
    >>> def session(items=10):
    ...     return 5 * items
    >>> asked = task(
    ...     "Make the session last 100 s.",
    ...     explore(session, View(), items=(1, 50)),
    ...     goal=lambda now: now.result == 100,
    ...     answer={"items": 20},
    ...     solution="Each item takes 5 s.",
    ...     mistakes={"Add items.": (lambda now: now.items < 10, {"items": 5})},
    ... )
    >>> asked.check({"items": 20})
    That is right.
    """
    wrong = {message: settings for message, (_, settings) in mistakes.items()}
    made = Task(prompt, answer, wrong, hints, markdown_html(solution), {"explorer": explorer.name})
    made.explorer = explorer
    explorer.observe(made.mark_if_outdated, "status")
    made.goal = goal
    made.mistakes = {message: is_made for message, (is_made, _) in mistakes.items()}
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
    """Ask for a function, which the student writes in a cell of their own.

    Parameters
    ----------
    prompt : str
        Markdown, with `$maths$`.
    answer : callable
        The right function. Its source ends the worked solution.
    cases : sequence of tuple
        The arguments on which the functions are compared.
    mistakes : mapping of str to callable
        By its message, a function that commits each usual mistake.
    hints : sequence of str
        In Markdown. Each has a fold of its own.
    solution : str
        Markdown to show above the answer's source.
    tolerance : float
        How far off a number may be, as a share of the answer.

    Returns
    -------
    Code
        The widget. The student's cell ends in its `check(function)`.

    Examples
    --------
    >>> from rbitlab.widgets import exercise
    >>> asked = exercise(
    ...     "Return the odds of recall.",
    ...     answer=lambda p: p / (1 - p),
    ...     cases=[(0.2,), (0.5,)],
    ...     mistakes={"Those are the odds of forgetting.": lambda p: (1 - p) / p},
    ... )
    >>> asked.check(lambda p: 1 / p - 1)
    Those are the odds of forgetting.
    """
    solution_html = markdown_html(solution) + code_html(source(answer))
    made = Code(prompt, answer, mistakes, hints, solution_html, {})
    made.cases = cases
    made.tolerance = tolerance
    return made
