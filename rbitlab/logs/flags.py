"""The reading options as flags of a command."""

import argparse
import shlex
from collections.abc import Iterator, Sequence
from typing import Any

from rbitlab.errors import require
from rbitlab.logs.names import ROLES
from rbitlab.logs.options import OPTIONS, as_list, as_typed, form_of, from_typed
from rbitlab.logs.questions import Remedy


def _flag(option: str) -> str:
    return "--column" if option == "columns" else "--" + option.replace("_", "-")


def add_reading_flags(parser: argparse.ArgumentParser) -> None:
    """Give a command one flag for each reading option."""
    group = parser.add_argument_group("reading the log (a question names the flag that it needs)")
    group.add_argument(
        "--column",
        action="append",
        default=[],
        metavar="ROLE=NAME",
        help="such as item=Verb, or condition= for none; repeat a role to join columns. "
        f"Roles: {', '.join(ROLES)}",
    )
    for name, option in OPTIONS.items():
        if not callable(option.answers):
            group.add_argument(_flag(name), choices=list(option.answers), help=option.label)
        elif name != "columns":
            described = f"{option.label} ({form_of(option)})"
            group.add_argument(_flag(name), action="append", metavar="ANSWER", help=described)


def with_values_attached(arguments: Sequence[str]) -> list[str]:
    """Write `--outcomes -1=0` as `--outcomes=-1=0`, or argparse would take the value for a flag."""
    flags = set(map(_flag, OPTIONS))
    attached: list[str] = []
    for argument in arguments:
        if attached and attached[-1] in flags and not argument.startswith("--"):
            attached[-1] += f"={argument}"
        else:
            attached.append(argument)
    return attached


def reading_options(args: argparse.Namespace) -> dict[str, Any]:
    """The keywords for `read_log` that the flags stand for."""
    given = {name: value for name, value in vars(args).items() if name in OPTIONS and value}
    keywords = from_typed({name: "; ".join(as_list(value)) for name, value in given.items()})
    columns: dict[str, list[str]] = {}
    for each in args.column:
        require("=" in each, "Write --column as ROLE=NAME, such as item=Verb.")
        role, name = each.split("=", 1)
        columns.setdefault(role, []).extend([name] if name else [])
    if columns:
        keywords["columns"] = {
            role: names[0] if len(names) == 1 else names or None for role, names in columns.items()
        }
    return keywords


def in_flags(remedy: Remedy) -> str:
    """A remedy as flags that can be pasted into a shell."""
    return "add " + " ".join(f"{_flag(remedy.option)} {value}" for value in _values(remedy))


def _values(remedy: Remedy) -> Iterator[str]:
    option = OPTIONS[remedy.option]
    if remedy.option == "columns":
        for role, names in remedy.value.items():
            for name in as_list(names):
                yield shlex.quote(f"{role}={'NAME' if name is ... else name or ''}")
    elif remedy.value is not ...:
        yield shlex.quote(as_typed(remedy.option, remedy.value))
    elif option.kind.startswith("float"):
        yield "SECONDS"
    else:
        yield shlex.quote(form_of(option)) if callable(option.answers) else form_of(option)
