"""From an experiment's files to a trial table. `stages.py` lists the steps."""

from rbitlab.logs.files.part import MAX_BYTES
from rbitlab.logs.files.sources import SUFFIXES
from rbitlab.logs.questions import NeedsOption
from rbitlab.logs.reading import Preview, Reading, preview, read_log, read_trials

__all__ = [
    "MAX_BYTES",
    "SUFFIXES",
    "NeedsOption",
    "Preview",
    "Reading",
    "preview",
    "read_log",
    "read_trials",
]
