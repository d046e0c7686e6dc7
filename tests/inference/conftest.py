import json
import os
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def ragged():
    """Simulated trials with uneven histories, ties, study trials and tests that are no exposure."""
    rng = np.random.default_rng(0)
    parts = []
    for trace in range(60):
        count = rng.integers(1, 9)
        gaps = np.exp(rng.uniform(1, 7, count)) * (rng.random(count) > 0.1)
        correct = rng.choice([0, 1, np.nan], count, p=[0.35, 0.5, 0.15])
        columns = {
            "time_s": gaps.cumsum(),
            "correct": correct,
            "exposure": rng.random(count) > 0.15,
        }
        parts.append(pd.DataFrame({"participant": trace % 5, "item": trace // 5, **columns}))
    return pd.concat(parts, ignore_index=True).assign(
        age=lambda frame: 20 + 3.0 * frame["participant"]
    )


@pytest.fixture(scope="session")
def with_history():
    """Adds k and dt with pandas alone, for the oracles, and keeps the scored trials."""

    def add(trials):
        trials = trials.sort_values("time_s", kind="stable")
        traces = trials.groupby(
            [column for column in ("participant", "condition", "item") if column in trials]
        )
        return trials.assign(k=traces.cumcount() - 1, dt=traces["time_s"].diff()).dropna(
            subset=["dt", "correct"]
        )

    return add


@pytest.fixture
def in_r(tmp_path):
    """Runs a script with lme4 on a table, and returns the JSON that it prints."""
    has_lme4 = (
        shutil.which("Rscript")
        and not subprocess.run(["Rscript", "-e", "library(lme4)"]).returncode
    )
    if not has_lme4 and not os.environ.get("CI"):
        pytest.skip("needs R with lme4")

    def run(script, table):
        table.to_csv(tmp_path / "table.csv")
        command = ["Rscript", "-e", script, tmp_path / "table.csv"]
        return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)

    return run
