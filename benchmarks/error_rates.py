"""How often the default `compare` says "differ", and how often `fit`'s intervals hold the truth.

python benchmarks/error_rates.py [--runs 500] [--first-seed 0] [--share 1/2] [WORD ...]

Words select the rows whose names contain them. Rows on real data need it in ../shared/data.
"""

import argparse
import os
import time
from collections import Counter

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import designs
import numpy as np
import pandas as pd
import studies

import rbitlab as rb

ASSUMPTIONS = ("guessing", "no feedback")


def verdicts(study, seeds):
    results = Counter({"differ": 0, "cannot tell": 0})
    for seed in seeds:
        result = rb.compare(study(seed))
        results[result.verdict] += 1
        results["differ as run"] += "differ" in set(result.as_run["verdict"])
        if len(result.conditions) == 3:
            told = {frozenset(pair): verdict for pair, verdict in result.pairs["verdict"].items()}
            results["A and B differ"] += told[frozenset("AB")] == "differ"
            results["ranked A, B, C"] += result.ranking == ["A", "B", "C"]
    return results


def winners(study, seeds):
    results = Counter({"A wins": 0, "B wins": 0})
    for seed in seeds:
        result = rb.compare(study(seed))
        has_winner = result.verdict == "differ" and not result.leader_changes
        results[f"{result.ranking[0]} wins" if has_winner else result.verdict] += 1
    return results


def restudy_wins(people, seeds):
    """In subsamples of the group of hopper.csv that was tested at once."""
    trials = pd.read_csv(studies.DATA / "hopper.csv").query("retention == 'immediate'")
    results = Counter()
    for seed in seeds:
        chosen = np.random.default_rng(seed).choice(trials["participant"].unique(), people, False)
        result = rb.compare(trials[trials["participant"].isin(chosen)])
        for name, table in (("as run", result.as_run), ("verdict", result.pairs)):
            sign = 1 if ("restudy", "quiz") in table.index else -1
            row = table.loc[("restudy", "quiz")[::sign]]
            results[name] += row["verdict"] == "differ" and sign * row["advantage"] > 0
    return results


def _coverage(model, truth, study, keywords, seeds):
    results = Counter()
    for seed in seeds:
        fit = rb.fit(model, study(seed), **keywords)
        summary = fit.summary()
        for name, value in truth.items():
            results[f"covers {name}"] += summary.low[name] <= value <= summary.high[name]
        results.update(each.kind for each in fit.problems if each.kind in ASSUMPTIONS)
    return results


def covered(design, seeds):
    return _coverage(rb.EF, *design, seeds)


def population_covered(population, seeds):
    model, truth, schedule, people, spread = population

    def study(seed):
        return rb.simulate(model, truth, schedule, people, spread, rng=seed)

    return _coverage(model, truth, study, {}, seeds)


def rows():
    groups = [
        ("Identical", verdicts, designs.SAME | studies.IDENTICAL | studies.REAL),
        ("Better", winners, designs.BETTER),
        ("Different", verdicts, studies.DIFFERENT),
        ("Real", restudy_wins, {"hopper.csv, 12 people": 12}),
        ("Coverage", covered, designs.COVERAGE),
        ("Population", population_covered, studies.POPULATIONS),
    ]
    for group, measure, members in groups:
        for name, design in members.items():
            if studies.DATA.is_dir() or not ("Real" in name or ".csv" in name):
                yield f"{group}: {name}", measure, design


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--runs", type=int, default=500)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--share", default="1/1", help="such as 2/3: the second of three processes")
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.runs)
    error = np.sqrt(0.05 * 0.95 / options.runs)
    print(f"{options.runs} runs a row; a rate near 5% or 95% has a standard error of {error:.1%}")
    part, parts = map(int, options.share.split("/"))
    for name, measure, design in list(rows())[part - 1 :: parts]:
        if not options.words or any(word in name for word in options.words):
            start = time.process_time()
            shares = ", ".join(
                f"{key} {count / options.runs:.1%}" for key, count in measure(design, seeds).items()
            )
            print(
                f"{name}: {shares} ({(time.process_time() - start) / options.runs:.2f} s a run)",
                flush=True,
            )
