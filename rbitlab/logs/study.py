"""A study's trials, with their name and the code that loads them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from rbitlab.logs import Reading, read_log


@dataclass(frozen=True, eq=False)
class Study:
    """Trials, what to call them, and the Python lines that load them as `trials`."""

    reading: Reading
    title: str
    code: str
    about: str = ""

    @classmethod
    def read(cls, files: list[Any], **options: Any) -> "Study":
        """`files` are paths or (name, bytes) pairs."""
        reading = read_log(files, **options)
        names = [file[0] if isinstance(file, tuple) else str(file) for file in files]
        keywords = "".join(f", {name}={value!r}" for name, value in reading.options.items())
        title = (
            ", ".join(reading.files) if len(reading.files) < 4 else f"{len(reading.files)} files"
        )
        return cls(reading, title, f"trials = rb.read_trials({names!r}{keywords})")

    @classmethod
    def simulated(cls, name: str, make: Callable[[], pd.DataFrame]) -> "Study":
        code = f"from {make.__module__} import {make.__name__}\n\ntrials = rb.read_trials({make.__name__}())"
        return cls(
            read_log(make()), f"Simulated data: {name}", code, " ".join(str(make.__doc__).split())
        )
