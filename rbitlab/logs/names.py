"""What columns are called."""

import re
import unicodedata
from collections.abc import Iterable, Mapping

from rbitlab.errors import require

# Patterns for `key(name)`, the most telling first.
_PERSON = "(participant|subject|subj|sub|user|learner|student|anonstudent|person|worker|pp)"
_ID = "(id|nr|no|num|number|code|name|label)?"
NAMES = {
    "participant": f"participant participantprivateid {_PERSON}{_ID} participantpublicid pid prolificp?id",
    "item": f"item item{_ID} (card|fact)id (command|cue|word|card|fact|term|question|pair){_ID} "
    f"(stimulus|stim){_ID} target{_ID} prompt",
    "condition": f"condition cond(ition)?{_ID} technique{_ID} treatment method group{_ID}",
    "block": f"block block{_ID}",
    "session": f"session session{_ID} day",
    "time": "time (local|unix|epoch)?timestamp utctimestamp (trial|stimulus|stim)?onset(time)? reviewtime "
    "(presentation|trial)?start(time)? timeelapsed elapsed(time)? datetime clock t date",
    "date": "date",
    "correct": "correct (is|was|response|answer)correct corr correctness outcome recall(ed)? remembered "
    "acc(uracy)? success result score",
    "rt": "rt (reaction|response)time (response)?latency reviewduration",
    "duration": "(trial|presentation)?duration",
    "phase": "phase (trial)?(phase|kind|part) task trialtype type event(type)? stage display mode",
    "exposure": "exposure",
}
TIDY = {"time": "time_s", "rt": "rt_s"}
_ROLE_OF = {column: role for role, column in TIDY.items()}
_KNOWN = re.compile("|".join(" ".join(NAMES.values()).split()))
_UNITS = {
    "ns": "ns|nanoseconds?",
    "us": "us|μs|microseconds?",
    "ms": "ms|msecs?|millis|milliseconds?",
    "s": "s|secs?|seconds?",
    "min": "mins?|minutes?",
    "h": "h|hrs?|hours?",
    "days": "days?",
}


def _split(name: str) -> tuple[str, str | None]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=RT)(?=ms)", " ", unicodedata.normalize("NFKC", name))
    words = re.findall(r"[^\W_]+", spaced.casefold().removeprefix("spreadsheet:"))
    for unit, pattern in _UNITS.items():
        if len(words) > 1 and re.fullmatch(pattern, words[-1]):
            return "".join(words[:-1] if words[-2] != "in" else words[:-2]), unit
    return "".join(words), None


def key(name: str) -> str:
    """A name without its case, punctuation and unit: "RT (ms)" is "rt"."""
    return _split(name)[0]


def as_written(name: str) -> str:
    """A name without the mark that tells it from an earlier column of the same name."""
    return re.sub(r" \[column \d+\]$", "", name)


def unit_in(name: str) -> str | None:
    return _split(name)[1]


def familiarity(names: Iterable[object], given: Mapping[str, str | None]) -> int:
    """How much a row looks like a header."""
    cells = {
        name.strip() for name in names if isinstance(name, str) and re.search(r"[^\d.,-]", name)
    }
    return sum(name in given.values() or bool(_KNOWN.fullmatch(key(name[:100]))) for name in cells)


def candidates(role: str, names: Iterable[str], first: str = "") -> list[str]:
    """The columns that suit a role best. More than one is a tie. A pattern with a dot is for whole names."""
    keys = {name: key(as_written(name)) for name in names}
    for pattern in [*first.split(), *NAMES[role].split()]:
        if found := [
            name for name in keys if re.fullmatch(pattern, name if "\\." in pattern else keys[name])
        ]:
            exact = [name for name in found if as_written(name) == TIDY.get(role, role)]
            return exact or found
    return []


def by_role(columns: Mapping[str, str | None] | None) -> dict[str, str | None]:
    roles = {_ROLE_OF.get(role, role): name for role, name in (columns or {}).items()}
    for role in roles:
        require(
            role in NAMES, f"columns has the key {role!r}. Its keys can be: {', '.join(NAMES)}."
        )
    return roles
