"""How often the default `compare` says "differ", and how often `fit`'s intervals hold the truth.

python benchmarks/error_rates.py [--runs 500] [--first-seed 0] [WORD ...]

Words select the rows whose names contain them. Rows on real data need it in ../shared/data.
"""

import argparse
import os
import time
from collections import Counter

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np
import studies

import rbitlab as rb


def verdicts(study, seeds):
    results = Counter()
    for seed in seeds:
        result = rb.compare(study(seed))
        results[result.verdict] += 1
        results[f"chose {result.model.name}"] += 1
        if len(result.conditions) == 3:
            told = {frozenset(pair): verdict for pair, verdict in result.pairs["verdict"].items()}
            results["A and B differ"] += told[frozenset("AB")] == "differ"
            results["ranked A, B, C"] += result.ranking == ["A", "B", "C"]
    return {"differ": 0} | dict(
        sorted(results.items(), key=lambda entry: (entry[0].startswith("chose"), entry[0]))
    )


def covered(population, seeds):
    model, truth, schedule, people, spread = population
    results = Counter()
    for seed in seeds:
        summary = rb.fit(
            model, rb.simulate(model, truth, schedule, people, spread, rng=seed)
        ).summary()
        for name, value in truth.items():
            results[f"covers {name}"] += summary.low[name] <= value <= summary.high[name]
    return results


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--runs", type=int, default=500)
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.runs)
    real = studies.REAL if studies.DATA.is_dir() else {}
    rows = [
        (name, verdicts, study)
        for name, study in (studies.IDENTICAL | studies.DIFFERENT | real).items()
    ]
    rows += [(name, covered, population) for name, population in studies.POPULATIONS.items()]
    print(
        f"{options.runs} runs a row; a rate near 5% or 95% has a standard error of {np.sqrt(0.0475 / options.runs):.1%}"
    )
    for name, measure, design in rows:
        if not options.words or any(word in name for word in options.words):
            start = time.process_time()
            shares = ", ".join(
                f"{key} {count / options.runs:.1%}" for key, count in measure(design, seeds).items()
            )
            print(
                f"{name}: {shares} ({(time.process_time() - start) / options.runs:.2f} s a run)",
                flush=True,
            )
