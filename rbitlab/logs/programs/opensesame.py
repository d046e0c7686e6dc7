"""OpenSesame and OSWeb log every variable on every row, with its last value."""

import pandas as pd

from rbitlab.logs.layout import Layout
from rbitlab.logs.programs.program import Program


def _prepare(layout: Layout) -> None:
    # Of a row's time_ variables, only the latest is surely from its own trial.
    stamps = {name: layout.numbers(name)[0] for name in layout.cells.filter(regex="^time_")}
    latest = pd.DataFrame(stamps, layout.cells.index, dtype=float).max(axis=1)
    layout.cells = pd.concat([layout.cells, latest.rename("latest time_*")], axis=1)


OPENSESAME = Program(
    "OpenSesame",
    signs=("opensesameversion", "subjectnr subjectparity", "subjectnr timelogger"),
    unit="ms",
    # Online, subject_nr is drawn from a short list, to counterbalance.
    first={"participant": "participant(id)? prolific(p|participant)?id jatos(study)?resultid"},
    only={"time": "timelogger latesttime time timestamp"},
    prepare=_prepare,
)
