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

# How the times are written, and in how many files.
CASES = [("seconds", 1), ("dates", 1), ("seconds", 500), ("dates", 500)]


def write_log(folder, rows, times, files):
    rng = np.random.default_rng(0)
    row = np.arange(rows)
    each = min(1000, max(rows // 500, 10))
    seconds = (row % each * 6 + rng.random(rows)).round(3)
    person = row // each
    table = pd.DataFrame(
        {
            "participant": person,
            "condition": np.where(person % 2, "A", "B"),
            "item": row % min(50, each // 2),
        }
    )
    if times == "dates":
        table["time"] = np.datetime64("2024-03-12", "ms") + (seconds * 1000).astype("m8[ms]")
    else:
        table["time_s"] = seconds
    table["correct"] = rng.integers(0, 2, rows)
    table["rt_s"] = rng.lognormal(0.5, 0.4, rows).round(3)
    for number, part in table.groupby(person * files // (person.max() + 1)):
        part.to_csv(Path(folder, f"log{number}.csv"), index=False)


def read_csv(folder):
    return pd.concat(map(pd.read_csv, Path(folder).iterdir()))


def measure(read, folder):
    start = time.process_time()
    read(folder)
    per_megabyte = 1e6 if sys.platform == "darwin" else 1e3
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / per_megabyte
    return f"{time.process_time() - start:6.2f} s {peak:5.0f} MB"


def in_fresh_process(job, *arguments):
    with get_context("spawn").Pool(1) as pool:
        return pool.apply(job, arguments)


if __name__ == "__main__":
    print(f"{'rows':>9} {'times':>7} {'files':>5} {'read_trials':>17} {'pandas.read_csv':>17}")
    for rows in map(int, sys.argv[1:] or [5_000, 200_000, 2_000_000]):
        for times, files in CASES:
            with tempfile.TemporaryDirectory() as folder:
                in_fresh_process(write_log, folder, rows, times, files)
                costs = [
                    in_fresh_process(measure, read, folder) for read in (read_trials, read_csv)
                ]
                print(f"{rows:>9,} {times:>7} {files:>5}", *costs)
