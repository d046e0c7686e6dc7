"""A question is data: a cause, and the options that answer it. Each front end words the options."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from rbitlab.errors import InputError
from rbitlab.logs.options import OPTIONS
from rbitlab.logs.phrases import listed


class Remedy(NamedTuple):
    """`when` opens the sentence. A `value` of `...` is one that only the user can know."""

    when: str
    option: str
    value: Any = ...


Wording = Callable[[Remedy], str]


def name_column(role: str, when: str = "To name the right column") -> Remedy:
    return Remedy(when, "columns", {role: ...})


def trust_clock(when: str = "If the times are right as they stand") -> Remedy:
    return Remedy(when, "trust_clock", True)


def in_python(remedy: Remedy) -> str:
    """A remedy as a keyword of `read_trials`."""
    answers = OPTIONS[remedy.option].answers
    if remedy.value is ... and isinstance(answers, Mapping):
        return f"pass {remedy.option}= one of {listed(answers.values())}"
    return f"pass {remedy.option}={remedy.value!r}".replace("Ellipsis", "…")


@dataclass(frozen=True)
class Remark:
    """Something that the user should know, and the options that would change it."""

    text: str
    remedies: tuple[Remedy, ...] = ()
    about_design: bool = False

    def sentences(self, wording: Wording) -> list[str]:
        return [self.text, *(f"{each.when}, {wording(each)}." for each in self.remedies)]

    def worded(self, wording: Wording) -> str:
        return " ".join(self.sentences(wording))


class NeedsOption(InputError):
    """A question about a log that could be read in more than one way.

    Parameters
    ----------
    cause : str
        What was found, in words that suit Python, the command and the page alike.
    *remedies : Remedy
        The options that answer it, each with the case in which it is the right one.
    choices : iterable, optional
        The columns, sheets or values that the question is about.

    Examples
    --------
    >>> import rbitlab as rb
    >>> try:
    ...     rb.read_trials(("log.csv", b"item,time,correct\\na,0,\\na,60000,1"))
    ... except NeedsOption as question:
    ...     print(question.options)
    ('time_unit', 'columns')
    """

    def __init__(self, cause: str, *remedies: Remedy, choices: Iterable = ()) -> None:
        self.cause = cause
        self.remedies = remedies
        self.choices = tuple(choices)
        super().__init__(cause)

    def __str__(self) -> str:
        return " ".join(self.sentences(in_python))

    def sentences(self, wording: Wording) -> list[str]:
        """The cause, then each remedy in a front end's own terms."""
        return Remark(self.cause, self.remedies).sentences(wording)

    @property
    def options(self) -> tuple[str, ...]:
        """The names of the options that answer it."""
        return tuple(dict.fromkeys(remedy.option for remedy in self.remedies))
