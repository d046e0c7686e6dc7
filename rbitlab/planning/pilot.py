"""How a pilot was run, for a study that will be run in the same way."""

from typing import Any

import numpy as np
import pandas as pd

from rbitlab.errors import require
from rbitlab.inference.results import Fit
from rbitlab.memory.model import Model
from rbitlab.planning.guesses import Basis
from rbitlab.study.schedule import Schedule


def pilot_schedule(fit: Fit) -> Schedule:
    """The trials of a typical participant in one condition: the one with the median number.

    An item's nth trial is in block n, and a trial lasts as long as the shortest step between two.
    """
    table = fit.table
    traces = table.traces
    condition = table.labelled["condition"][0][table.rows] if "condition" in table.frame else 0
    run = pd.factorize(traces.learner * (np.max(condition) + 1) + condition)[0]
    tests = np.bincount(run, traces.scored)
    tested = np.flatnonzero(tests)
    typical = tested[np.argsort(tests[tested], kind="stable")[len(tested) // 2]]
    rows = np.flatnonzero(run == typical)

    time = traces.time[rows] - traces.time[rows].min()
    failures = traces.scored & (traces.outcome == 0)
    has_feedback = not failures.any() or traces.exposure[failures].mean() > 0.5
    return Schedule(
        item=pd.factorize(traces.trace[rows])[0],
        time=time,
        scored=traces.scored[rows],
        block=rows - traces.first[rows],
        trial_time=float(np.diff(np.sort(time)).min()),
        refresh_on_failure=bool(has_feedback),
    )


def chance_or_pilots(chance: Any, basis: Basis, model: Model) -> Any:
    """The `chance` that was given, or else that of a pilot's fit, or else the model's own."""
    if chance is not None:
        return chance
    fitted = np.unique(basis.chance) if isinstance(basis, Fit) else [model.chance]
    require(len(fitted) == 1, "The pilot had several chances of a right guess. Give chance here.")
    return float(fitted[0])
