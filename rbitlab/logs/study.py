"""A study's trials, with their name and the code that loads them."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pandas as pd

from rbitlab.logs.questions import Wording, in_python
from rbitlab.logs.reading import Reading, read_log
from rbitlab.study.samples import CREDITS, SAMPLES
from rbitlab.study.trials import Table

_MOST_NAMES_IN_A_TITLE = 3


@dataclass(frozen=True, eq=False)
class Study:
    """Trials as they were read, ready for the default analysis.

    Attributes
    ----------
    reading : Reading
        The trial table and its account.
    title : str
        What to call the study.
    code : str
        Python lines that load it as `trials`.
    about : str
        What a sample is, with the truth behind a simulated one. Empty for a user's own log.
    wording : callable
        Puts advice in the terms of Python, the command or the page.
    credit : str
        Whose data a real sample holds. Empty for any other study.

    Examples
    --------
    >>> Study.read([("p1.csv", b"item,time_s,correct\\ncat,0,\\ncat,60,1")]).code
    "trials = rb.read_trials(['p1.csv'])"
    """

    reading: Reading
    title: str
    code: str
    about: str = ""
    wording: Wording = in_python
    credit: str = ""

    @classmethod
    def read(cls, files: list[Any], **keywords: Any) -> "Study":
        """Read a list of paths or (name, bytes) pairs, with the keywords of `read_log`."""
        reading = read_log(files, **keywords)
        listed = files if isinstance(files, list) else [files]
        names = [file[0] if isinstance(file, tuple) else str(file) for file in listed]
        given = "".join(f", {name}={value!r}" for name, value in reading.options.items())
        few = len(reading.files) <= _MOST_NAMES_IN_A_TITLE
        title = ", ".join(reading.files) if few else f"{len(reading.files)} files"
        return cls(reading, title, f"trials = rb.read_trials({names!r}{given})")

    @classmethod
    def simulated(cls, name: str, make: Callable[[], pd.DataFrame]) -> "Study":
        """The study that a function of `rbitlab.study.samples` makes."""
        function = make.__name__
        code = f"from {make.__module__} import {function}\n\ntrials = rb.read_trials({function}())"
        description = re.split(r"\n *\w+\n *-{3,}\n", str(make.__doc__))[0]  # up to a heading
        about = " ".join(description.split())
        return cls(read_log(make()), f"Simulated data: {name}", code, about)

    @classmethod
    def sample(cls, name: str) -> "Study":
        """One of `rbitlab.study.samples.SAMPLES`, real or simulated."""
        study = cls.simulated(name, SAMPLES[name])
        if credit := CREDITS.get(SAMPLES[name]):
            return replace(study, title=name, credit=credit)
        return study

    @property
    def is_simulated(self) -> bool:
        return bool(self.about) and not self.credit

    @cached_property
    def table(self) -> Table:
        """The trials as the engine sees them."""
        return Table.of(self.reading.trials)
