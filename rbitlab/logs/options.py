"""What the user can say about a log, and the error that asks for it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from rbitlab.errors import InputError, require

SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0, "min": 60.0, "h": 3600.0, "days": 86400.0}
CHOICES: dict[str, tuple[object, ...]] = {
    "time_unit": tuple(SECONDS),
    "rt_unit": tuple(SECONDS),
    "decimal": (".", ","),
    "day_first": (True, False),
    "match_case": (True, False),
    "refresh_on_failure": (True, False),
}


class NeedsOption(InputError):
    """An ambiguous log. `options` are the keywords that would settle it.

    For `columns`, `role` is the key to set. `choices` are the likely answers to the first option;
    for `outcomes`, they are the values that need a meaning.
    """

    def __init__(
        self, message: str, *options: str, role: str | None = None, choices: Iterable = ()
    ):
        super().__init__(message)
        self.options, self.role = options, role
        self.choices = tuple(choices) or (CHOICES.get(options[0], ()) if options else ())


@dataclass(frozen=True)
class Options:
    """The keywords of `read_trials`, which describes them."""

    columns: Mapping[str, str | None] = field(default_factory=dict)
    time_unit: str | None = None
    rt_unit: str | None = None
    decimal: str | None = None
    day_first: bool | None = None
    match_case: bool | None = None
    sheet: str | Sequence[str] | None = None
    outcomes: Mapping[object, float | None] | None = None
    session_gap: float | Sequence[float] | None = None
    intertrial: float | None = None
    block_pause: float | Sequence[float] | None = None
    studied_at: float | str | None = None
    refresh_on_failure: bool = True

    @property
    def declined(self) -> set[str]:
        """The roles that the user says no column plays."""
        return {role for role, name in self.columns.items() if name is None}

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            value = getattr(self, name)
            require(
                value is None or value in choices,
                f"{name} is {value!r}. Use one of {listed(choices)}.",
            )
        for name in ("session_gap", "intertrial", "block_pause"):
            if (value := getattr(self, name)) is not None:
                seconds = np.asarray(value)
                listable = name != "intertrial"
                valid = seconds.size and seconds.dtype.kind in "iuf" and seconds.ndim <= listable
                require(
                    valid and np.all(np.isfinite(seconds) & (seconds >= 0)),
                    f"{name} is {value!r}. Give it in seconds, as a number that is 0 or more.",
                )
        require(
            all(meaning in (0, 1, None) for meaning in (self.outcomes or {}).values()),
            "In outcomes, give each value 1 (recalled), 0 (not recalled) or None (not scored).",
        )


def listed(values: Iterable, most: int = 12) -> str:
    shown = [repr(value)[:60] for value in values]
    return ", ".join(shown[:most]) + (", …" if len(shown) > most else "")
