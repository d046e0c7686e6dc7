"""What the reader needs to know about a program that writes logs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from rbitlab.logs.layout import Layout


def _nothing(layout: Layout) -> None:
    """Most programs need no step of their own."""


@dataclass(frozen=True, eq=False)
class Program:
    """A program's habits.

    Attributes
    ----------
    name : str or None
        What the account calls it.
    signs : tuple of str
        Any one of these sets of column keys gives it away.
    unit : str or None
        The unit of its clock, which starts again in each run unless it is the calendar.
    first : dict
        For a role, name patterns to try before the usual ones. The roles are in `names.py`. A
        pattern is a regular expression for a column's `key`, and spaces separate several.
    only : dict
        For a role, name patterns to try instead of the usual ones.
    prepare : callable
        Adds or mends columns before they get their roles. `layouts.py` calls it, and `select`.
    select : callable
        Leaves out rows, and recodes cells, once the roles are known.
    """

    name: str | None = None
    signs: tuple[str, ...] = ()
    unit: str | None = None
    first: Mapping[str, str] = field(default_factory=dict)
    only: Mapping[str, str] = field(default_factory=dict)
    prepare: Callable[[Layout], None] = _nothing
    select: Callable[[Layout], None] = _nothing
