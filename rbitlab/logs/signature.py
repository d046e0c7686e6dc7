"""Give a function the reading options as arguments of its own, so that they are listed once."""

import functools
import inspect
import textwrap
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, TypeVar

from rbitlab.errors import require
from rbitlab.logs.files.sources import Source
from rbitlab.logs.options import OPTIONS, Options

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_SOURCE = """source : path, (name, bytes), list of those, or DataFrame
    CSV, TSV, XLSX or JSON files, a folder of them, or an Anki collection."""


def _parameters() -> str:
    entries = [_SOURCE]
    for name, option in OPTIONS.items():
        meaning = textwrap.indent(textwrap.fill(option.meaning, 88), "    ")
        entries.append(f"{name} : {option.kind}, optional\n{meaning}")
    return "\n".join(entries)


def takes_arguments_of(
    make_options: Callable[Arguments, Options],
) -> Callable[
    [Callable[[Source, Options], Result]], Callable[Concatenate[Source, Arguments], Result]
]:
    """Turn `f(source, options)` into `f(source, columns, time_unit, *, ...)`.

    Editors, type checkers and `help` all see the full list. The docstring gets each argument's
    description in place of `{parameters}`.
    """

    def decorate(function: Callable[[Source, Options], Result]) -> Any:
        @functools.wraps(function)
        def read(source: Source, *args: Arguments.args, **keywords: Arguments.kwargs) -> Result:
            for name in keywords:
                known = ", ".join(OPTIONS)
                require(name in OPTIONS, f"There is no option {name!r}. The options are: {known}.")
            return function(source, make_options(*args, **keywords))

        own = inspect.signature(function)
        listed = [own.parameters["source"], *inspect.signature(make_options).parameters.values()]
        read.__signature__ = own.replace(parameters=listed)  # type: ignore[attr-defined]
        read.__doc__ = (inspect.getdoc(function) or "").replace("{parameters}", _parameters())
        return read

    return decorate
