"""From posterior draws to predictions with HDIs, beside what was observed."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from rbitlab.aliases import Array
from rbitlab.errors import require
from rbitlab.memory.history import History
from rbitlab.memory.model import Model
from rbitlab.memory.priors import hdi

MAX_NUMBERS = 50_000_000  # kept as draws
_REDRAWS = 20
Columns = str | Sequence[str]


def groups(frame: pd.DataFrame, by: Columns) -> tuple[Array, pd.Index]:
    """Each row's group, and the groups' labels."""
    columns = [by] if isinstance(by, str) or not np.iterable(by) else list(by)
    require(
        columns and all(name in list(frame) for name in columns),
        f"Cannot group by {by!r}. The columns are {list(frame)}.",
    )
    grouped = frame.groupby(columns, dropna=False, observed=True)
    return grouped.ngroup().to_numpy(), grouped.size().index


def _observed(model: Model, frame: pd.DataFrame) -> pd.DataFrame:
    """The measures that the model predicts, missing where they do not count."""
    correct, rt = frame.reindex(columns=["correct", "rt_s"]).to_numpy(float, na_value=np.nan).T
    timing = model.timing
    if not timing:
        return pd.DataFrame({"recall": correct})
    late = rt >= timing.deadline
    counted = ~np.isnan(correct) if timing.failures else (correct == 1) & ~late
    times = np.where(counted & (rt > 0), np.minimum(rt, timing.deadline), np.nan)
    if not timing.accuracy:
        return pd.DataFrame({"rt": times})
    return pd.DataFrame({"recall": correct * ~late, "rt": times})


def _expected(model: Model, theta: Array, values: list[Array]) -> dict[str, Array]:
    """The model's mean of each measure."""
    means = {"recall": model.recall_from(values)}
    if model.timing:
        means["rt"] = model.timing.mean_time(list(theta), values, model.timing.failures)
    return means


def _simulated(model: Model, values: list[Array], rng: np.random.Generator) -> dict[str, Array]:
    """One random observation of each measure."""
    answers = model.respond(values, rng.random(values[0].shape), rng)
    timing = model.timing
    if not timing:
        return {"recall": answers["correct"]}
    rt = answers["rt_s"]
    if not timing.failures:
        # Correct answers' times count only if they beat the deadline, so draw late ones again.
        for _ in range(_REDRAWS):
            late = rt >= timing.deadline
            rt[late] = timing.draw([value[late] for value in values], rng)
    return {"recall": answers["correct"], "rt": rt}


def predictions(
    model: Model,
    frame: pd.DataFrame,
    history: History,
    chance: float | Array,
    parts: Sequence[Array],
    thetas: Iterable[Array],
    group: Array,
    level: float,
    rng: np.random.Generator | None,
) -> pd.DataFrame:
    """Each group's mean over the trials in `frame` and `history`, with its HDI.

    Each of the `parts` of the trials has its own draws in `thetas`. With `rng`, the answers are
    simulated, so that the HDIs are of what will be observed.
    """
    observed = _observed(model, frame)
    # A group's prediction averages the same trials as its observed mean, if it has one.
    counts = observed.notna() | observed.isna().groupby(group).transform("all")
    weights = (counts / counts.groupby(group).transform("sum")).to_numpy()
    formulas = model.joint.bind_draws(history, parts)
    means: dict[str, Array] = {}
    for part, theta, values in zip(parts, thetas, formulas, strict=True):
        if np.any(chance):
            model = model.with_chance(np.broadcast_to(chance, len(frame))[part, np.newaxis])
        shape = (len(part), theta.shape[1])
        with np.errstate(all="ignore"):
            own = [np.broadcast_to(value, shape) for value in values(theta)]
            predicted = _simulated(model, own, rng) if rng else _expected(model, theta, own)
        for name, weight in zip(observed, weights[part].T, strict=True):
            if name not in means:
                means[name] = np.zeros((group.max() + 1, shape[1]))
            np.add.at(means[name], group[part], weight[:, None] * predicted[name])
    columns = {}
    for name, mean in means.items():
        columns[name] = mean.mean(1)
        columns[f"{name}_low"], columns[f"{name}_high"] = hdi(mean, level).T
        columns[f"{name}_observed"] = observed[name].groupby(group).mean().to_numpy()
    return pd.DataFrame(columns)


def agreement(predicted: pd.DataFrame, group: Array) -> pd.DataFrame:
    """The correlation and the RMSD between each group's predicted and observed trials."""
    columns = {}
    for name in predicted.columns.intersection(["recall", "rt"]):
        pair = predicted[[name, f"{name}_observed"]].set_axis(["model", "data"], axis=1)
        columns[f"{name}_r"] = pair.groupby(group).corr().xs("model", level=1)["data"]
        columns[f"{name}_rmsd"] = ((pair["model"] - pair["data"]) ** 2).groupby(group).mean() ** 0.5
    return pd.DataFrame(columns)
