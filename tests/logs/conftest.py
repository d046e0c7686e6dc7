import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def clean():
    """A simulated study: 3 people study 4 items in each of 2 conditions, and take 3 tests."""
    rng = np.random.default_rng(0)
    rows = []
    for person in ("p1", "p2", "p3"):
        now = 30.0
        for condition in ("menu", "gesture"):
            for block in (1, 2, 3, 4):
                for item in rng.permutation(["save", "undo", "copy", "paste"]):
                    answer = (float(rng.random() < 0.6), rng.integers(400, 4000) / 1000)
                    rows.append(
                        (
                            person,
                            condition,
                            block,
                            str(item),
                            now,
                            *(answer if block > 1 else [np.nan] * 2),
                        )
                    )
                    now += rng.integers(8, 16) / 2
                now += 100 * block
    return pd.DataFrame(
        rows, columns=["participant", "condition", "block", "item", "time_s", "correct", "rt_s"]
    )


@pytest.fixture
def upload():
    return lambda table, name="log.csv", **style: (
        name,
        table.to_csv(index=False, **style).encode(),
    )


@pytest.fixture
def same(clean):
    """Asserts that a table holds the clean study, wherever its clock starts."""

    def check(trials, without=()):
        tables = [
            table.assign(time_s=table["time_s"] - table["time_s"].min())
            for table in (trials, clean)
        ]
        columns = clean.columns.drop(list(without))
        pd.testing.assert_frame_equal(*(table[columns] for table in tables), rtol=0, atol=1e-5)

    return check
