"""From posterior draws to predictions with HDIs, beside what was observed."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from rbitlab.aliases import Array
from rbitlab.errors import require
from rbitlab.memory.history import History
from rbitlab.memory.model import Model
from rbitlab.memory.priors import hdi
from rbitlab.memory.response_times.model import TimedModel

MAX_NUMBERS = 50_000_000  # kept as draws
Columns = str | Sequence[str]


def groups(frame: pd.DataFrame, by: Columns) -> tuple[Array, pd.Index]:
    """Each row's group, and the groups' labels."""
    columns = [by] if isinstance(by, str) else list(by)
    require(set(columns) <= set(frame), f"Cannot group by {by!r}. The columns are {list(frame)}.")
    grouped = frame.groupby(columns, dropna=False, observed=True)
    return grouped.ngroup().to_numpy(), grouped.size().index


def _observed(model: Model, frame: pd.DataFrame) -> pd.DataFrame:
    """The measures that the model predicts, missing where they do not count."""
    correct, rt = frame.reindex(columns=["correct", "rt_s"]).to_numpy(float, na_value=np.nan).T
    if not isinstance(model, TimedModel):
        return pd.DataFrame({"recall": correct})
    counted = (rt > 0) & (
        ~np.isnan(correct) if model.failures else (correct == 1) & (rt < model.deadline)
    )
    times = pd.DataFrame({"rt": np.where(counted, np.minimum(rt, model.deadline), np.nan)})
    return (
        times.assign(recall=correct * ~(rt >= model.deadline)).iloc[:, ::-1]
        if model.accuracy
        else times
    )


def _predicted(
    model: Model, theta: Array, values: list[Array], rng: np.random.Generator | None
) -> dict:
    """Expected values, or with `rng` simulated observations."""
    recall = model.link.recall(values[0])
    if rng:
        recall = rng.random(np.shape(recall)) < recall
    if not isinstance(model, TimedModel):
        return {"recall": recall}
    if not rng:
        return {
            "recall": model.recall_from(values),
            "rt": model.mean_time(list(theta), values, model.failures),
        }
    rt = model.respond(values, rng)
    recall &= rt < model.deadline
    # Correct answers' times count only where they beat the deadline, so the late ones are drawn again.
    for _ in range(0 if model.failures else 20):
        late = rt >= model.deadline
        rt[late] = model.respond([value[late] for value in values], rng)
    return {"recall": recall, "rt": rt}


def forecast(
    model: Model,
    frame: pd.DataFrame,
    history: History,
    parts: Sequence[Array],
    thetas: Iterable[Array],
    group: Array,
    level: float,
    rng: np.random.Generator | None,
) -> pd.DataFrame:
    """Each group's mean over the trials in `frame` and `history`. Each part of them has its own draws."""
    observed = _observed(model, frame)
    # A group's prediction averages the same trials as its observed mean, if it has one.
    counts = observed.notna() | observed.isna().groupby(group).transform("all")
    weights = (counts / counts.groupby(group).transform("sum")).to_numpy()
    formula = model.joint if isinstance(model, TimedModel) else model.formula
    means: dict[str, Array] = {}
    for part, theta, values in zip(parts, thetas, formula.bind_draws(history, parts), strict=True):
        shape = (len(part), theta.shape[1])
        with np.errstate(all="ignore"):
            predicted = _predicted(
                model, theta, [np.broadcast_to(v, shape) for v in values(theta)], rng
            )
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
    """The correlation and the root mean squared deviation of each group's predicted and observed trials."""
    columns = {}
    for name in predicted.columns[::4]:
        pair = predicted[[name, f"{name}_observed"]].set_axis(["model", "data"], axis=1)
        columns[f"{name}_r"] = pair.groupby(group).corr().xs("model", level=1)["data"]
        columns[f"{name}_rmsd"] = ((pair["model"] - pair["data"]) ** 2).groupby(group).mean() ** 0.5
    return pd.DataFrame(columns)
