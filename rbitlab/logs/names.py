"""What columns are called."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from functools import lru_cache

# For each role, patterns for `key(name)`, the most telling first.
_PERSON = "(participant|subject|subj|sub|user|learner|student|anonstudent|person|worker|pp)"
_ID = "(id|nr|no|num|number|code|name|label)?"
ROLES = {
    "participant": f"participant {_PERSON}{_ID} pid prolificp?id jatos(study)?resultid id",
    "item": f"item item{_ID} (card|fact)id (command|cue|word|card|fact|term|question|pair){_ID} "
    f"(stimulus|stim){_ID} target{_ID} prompt",
    "condition": f"condition cond(ition)?{_ID} technique{_ID} treatment method group{_ID}",
    "block": f"block block{_ID}",
    "session": f"session session{_ID} day visit",
    "gap": "elapsed(time)? deltat timesince(last|previous).*",
    "time": "time (local|unix|epoch)?timestamp utctimestamp (trial|stimulus|stim)?onset(time)? "
    "reviewtime (presentation|trial)?start(time)? timeelapsed elapsed(time)? datetime clock t date",
    "date": "(exp|experiment|session|run)start(time|date)? start(date|time) datetime "
    "(session)?date (local|utc)?timestamp",
    "correct": "correct (is|was|response|answer)correct corr correctness outcome recall(ed)? "
    "remembered acc(uracy)? success result score",
    "response": "response (given|typed|user|participant)(response|answer) resp typed answer",
    "target": "target (correct|expected|right)(response|answer|key) corrans expected answer",
    "rt": "rt (reaction|response)time (response)?latency reviewduration",
    "duration": "(trial|presentation)?duration",
    "phase": "phase (trial)?(phase|kind|part) task trialtype type event(type)? stage display mode",
    "exposure": "exposure",
    "feedback": "show(answer|feedback) (answer|feedback)(shown|given) (has|with)?feedback",
}
# The roles whose column has another name in a trial table.
TIDY = {"time": "time_s", "rt": "rt_s"}
SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0, "min": 60.0, "h": 3600.0, "days": 86400.0}

_KNOWN = re.compile("|".join(" ".join(ROLES.values()).split()))
_UNITS = {
    "ns": "ns|nanoseconds?",
    "us": "us|μs|microseconds?",
    "ms": "ms|msecs?|millis|milliseconds?",
    "s": "s|secs?|seconds?",
    "min": "mins?|minutes?",
    "h": "h|hrs?|hours?",
    "days": "days?",
}


@lru_cache(20_000)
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
    """The unit that ends a name: "RT (ms)" has "ms"."""
    return _split(name)[1]


def familiar(names: Iterable[object], given: Collection[str] = ()) -> set[str]:
    """The names that could be some role's column. The more a row has, the likelier a header."""
    texts = {name.strip() for name in names if isinstance(name, str)}
    return {name for name in texts if _is_worded(name) and (name in given or _is_known(name[:100]))}


def _is_worded(text: str) -> bool:
    return bool(text.strip("0123456789.,-"))


@lru_cache(20_000)
def _is_known(name: str) -> bool:
    return bool(_KNOWN.fullmatch(key(name)))


def candidates(patterns: str, names: Iterable[str]) -> list[list[str]]:
    """The names that each pattern matches, for the patterns that match any.

    A pattern with an escaped dot is for whole names, and any other for their keys.
    """
    keys = {name: key(as_written(name)) for name in names}
    matches = (
        [name for name in keys if re.fullmatch(pattern, name if r"\." in pattern else keys[name])]
        for pattern in patterns.split()
    )
    return [found for found in matches if found]
