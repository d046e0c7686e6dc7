"""The classic analysis: recall rates by block, and t-tests on participants' rates."""

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from rbitlab.errors import require
from rbitlab.study.trials import Table


def participant_rates(trials: pd.DataFrame | Table, by_block: bool = True) -> pd.Series:
    """Recall by condition, block and participant. Without a block column, a block is a number of exposures."""
    table = Table.of(trials)
    keys = {}
    for column in ("condition", "participant"):
        codes, labels = table.codes(column)
        keys[column] = pd.Categorical.from_codes(codes, labels)
    block = (
        table.column("block").to_numpy()
        if "block" in table.frame
        else table.traces.depth[table.history.rows]
    )
    groups = ["condition", "block", "participant"] if by_block else ["condition", "participant"]
    frame = pd.DataFrame({**keys, "block": block, "recall": table.correct})
    return frame.groupby(groups, observed=True)["recall"].mean()


def recall_rates(trials: pd.DataFrame | Table, by_block: bool = True) -> pd.DataFrame:
    """The mean of participants' recall rates, with its 95% t interval (all of 0 to 1 for one participant)."""
    rates = participant_rates(trials, by_block)
    groups = rates.groupby(rates.index.names[:-1], observed=True)
    mean, count = groups.mean(), groups.size()
    # Where all agree, up to 1 - 0.05^(1/n) of people might still score anything: the rule of three.
    reach = (groups.sem() * stdtrit(count - 1, 0.975)).where(
        groups.nunique() > 1, (1 - 0.05 ** (1 / count)).where(count > 1, 1)
    )
    low, high = (mean - reach).clip(0, 1), (mean + reach).clip(0, 1)
    return pd.DataFrame({"recall": mean, "low": low, "high": high, "participants": count})


def t_test(first: np.ndarray, second: np.ndarray, paired: bool = False) -> np.ndarray:
    """Two-sided p-values along the last axis: Welch's test, or the paired one."""
    samples = [first - second] if paired else [first, second]
    variances = [x.var(-1, ddof=1) / x.shape[-1] + 1e-30 for x in samples]
    df = sum(variances) ** 2 / sum(
        v**2 / (x.shape[-1] - 1) for v, x in zip(variances, samples, strict=True)
    )
    return 2 * stdtr(df, -np.abs(first.mean(-1) - second.mean(-1)) / np.sqrt(sum(variances)))


def block_tests(trials: pd.DataFrame | Table) -> pd.DataFrame:
    """For two conditions: each block's difference in recall, and its t-test, paired if all did both."""
    rates = participant_rates(trials).unstack("condition")
    require(
        rates.shape[1] == 2, f"A t-test takes two conditions, not {rates.shape[1]}. Select two."
    )
    rows = {}
    for block, both in rates.groupby("block"):
        first, second = (both[condition].dropna().to_numpy() for condition in both)
        if min(len(first), len(second)) > 1:
            paired = len(first) == len(second) == len(both)
            rows[block] = (first.mean() - second.mean(), float(t_test(first, second, paired)))
    return pd.DataFrame.from_dict(rows, "index", columns=["difference", "p_value"]).rename_axis(
        "block"
    )
