"""CPU time and peak memory of read_trials on simulated logs, beside a bare pandas.read_csv.

Run: python benchmarks/reading.py [ROWS ...]
"""

import resource
import sys
import tempfile
import time
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd

from rbitlab import read_trials


def write_log(path, rows, dates):
    rng = np.random.default_rng(0)
    row = np.arange(rows)
    seconds = (row % 1000 * 6 + rng.random(rows)).round(3)
    start = np.datetime64("2024-03-12", "ms")
    clock = (
        {"time": start + (seconds * 1000).astype("timedelta64[ms]")}
        if dates
        else {"time_s": seconds}
    )
    table = {
        "participant": row // 1000,
        "condition": np.where(row // 1000 % 2, "A", "B"),
        "item": row % 50,
    }
    answers = {"correct": rng.integers(0, 2, rows), "rt_s": rng.lognormal(0.5, 0.4, rows).round(3)}
    pd.DataFrame(table | clock | answers).to_csv(path, index=False)


def measure(read, path):
    start = time.process_time()
    read(path)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1e6 if sys.platform == "darwin" else 1e3
    )
    return f"{time.process_time() - start:6.2f} s {peak:5.0f} MB"


def in_fresh_process(job, *arguments):
    with get_context("spawn").Pool(1) as pool:
        return pool.apply(job, arguments)


if __name__ == "__main__":
    print(f"{'rows':>9} {'times':>7} {'read_trials':>17} {'pandas.read_csv':>17}")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "log.csv"
        for rows in map(int, sys.argv[1:] or [5_000, 200_000, 2_000_000]):
            for dates in (False, True):
                in_fresh_process(write_log, path, rows, dates)
                results = [
                    in_fresh_process(measure, read, path) for read in (read_trials, pd.read_csv)
                ]
                print(f"{rows:>9,} {'dates' if dates else 'seconds':>7}", *results)
