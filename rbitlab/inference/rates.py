"""The classic analysis: recall rates by block, and t-tests on participants' rates."""

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from rbitlab.aliases import Array
from rbitlab.errors import require
from rbitlab.study.design import trial_numbers
from rbitlab.study.trials import Table


def _rates(table: Table, block: Array | None) -> pd.Series:
    keys = {"condition": pd.Categorical.from_codes(*table.codes("condition"))}
    if block is not None:
        keys["block"] = block
    keys["participant"] = pd.Categorical.from_codes(*table.codes("participant"))
    frame = pd.DataFrame({**keys, "recall": table.correct})
    return frame.groupby(list(keys), observed=True)["recall"].mean()


def participant_rates(trials: pd.DataFrame | Table, by_block: bool = True) -> pd.Series:
    """Recall by condition, block and participant.

    Without a block column, a block is a number of earlier exposures.
    """
    table = Table.of(trials)
    if not by_block:
        return _rates(table, None)
    if "block" in table.frame:
        return _rates(table, table.column("block").to_numpy())
    return _rates(table, table.traces.depth[table.tests])


def _over_participants(rates: pd.Series) -> pd.DataFrame:
    groups = rates.groupby(rates.index.names[:-1], observed=True)
    mean, count = groups.mean(), groups.size()
    reach = groups.sem() * stdtrit(count - 1, 0.975)
    # Where all agree, a share 1 - 0.05^(1/n) of people might still not: the rule of three.
    reach = reach.where(groups.nunique() > 1, 1 - 0.05 ** (1 / count)).where(count > 1, 1)
    low, high = (mean - reach).clip(0, 1), (mean + reach).clip(0, 1)
    return pd.DataFrame({"recall": mean, "low": low, "high": high, "participants": count})


def recall_rates(trials: pd.DataFrame | Table, by_block: bool = True) -> pd.DataFrame:
    """The mean of the participants' recall rates, with its 95% t interval.

    Parameters
    ----------
    trials : DataFrame
        A trial table.
    by_block : bool
        Give each block a row. Without a block column, a block is a number of earlier exposures.

    Returns
    -------
    DataFrame
        By condition: `recall`, `low`, `high` and `participants`. One participant's interval is
        all of 0 to 1.

    Examples
    --------
    >>> from rbitlab.study.samples import three_techniques
    >>> recall_rates(three_techniques(), by_block=False)["participants"].tolist()
    [24, 24, 24]
    """
    return _over_participants(participant_rates(trials, by_block))


def learning_curve(table: Table) -> pd.DataFrame:
    """As `recall_rates`, by the number of an item's earlier trials, however blocks were cut."""
    return _over_participants(_rates(table, trial_numbers(table)))


def t_test(first: Array, second: Array, paired: bool = False) -> Array:
    """Two-sided p-values along the last axis: Welch's test, or the paired one."""
    samples = [first - second] if paired else [first, second]
    variance = 0.0
    uncertainty = 0.0
    for sample in samples:
        size = sample.shape[-1]
        of_the_mean = sample.var(-1, ddof=1) / size + 1e-30
        variance = variance + of_the_mean
        uncertainty = uncertainty + of_the_mean**2 / (size - 1)
    t = (first.mean(-1) - second.mean(-1)) / np.sqrt(variance)
    return 2 * stdtr(variance**2 / uncertainty, -np.abs(t))


def block_tests(trials: pd.DataFrame | Table) -> pd.DataFrame:
    """Each block's difference in recall between two conditions, and its t-test.

    Parameters
    ----------
    trials : DataFrame
        A trial table with two conditions. The test is paired if everyone did both.

    Returns
    -------
    DataFrame
        By block: `difference` and `p_value`.

    Examples
    --------
    >>> from rbitlab.study.samples import bodyloci
    >>> list(block_tests(bodyloci()).index)
    [1, 3, 5, 6, 8]
    """
    rates = participant_rates(trials).unstack("condition")
    count = rates.shape[1]
    require(count == 2, f"A t-test takes two conditions, not {count}. Select two.")
    rows = {}
    for block, both in rates.groupby("block"):
        first, second = (both[condition].dropna().to_numpy() for condition in both)
        if min(len(first), len(second)) > 1:
            paired = len(first) == len(second) == len(both)
            rows[block] = (first.mean() - second.mean(), float(t_test(first, second, paired)))
    frame = pd.DataFrame.from_dict(rows, "index", columns=["difference", "p_value"])
    return frame.rename_axis("block")
