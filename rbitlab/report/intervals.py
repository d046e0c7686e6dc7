"""Estimates with their intervals, as the cells of a table."""

import numpy as np
import pandas as pd


def interval(x: float, low: float, high: float, style: str = "") -> str:
    """Unless a `style` is given, with as many decimals as the interval's width can bear."""
    if not style:
        decimals = 1 - np.floor(np.log10(np.clip(min(x - low, high - x), 1e-4, 10)))
        style = f".{decimals:.0f}f" if np.abs([low, high]).max() < 1e6 else ".3g"
    return f"{x:z{style}} ({low:z{style}} to {high:z{style}})"


def intervals(rows: pd.DataFrame, style: str = "") -> list[str]:
    """From the first three columns: the estimate and its limits."""
    return [interval(x, low, high, style) for x, low, high in rows.iloc[:, :3].to_numpy()]
