"""Gori et al.'s Fig. 4 (log Hessian), whole: rb.coverage beside a loop over statsmodels' GLM.

Both fit the same simulated studies. The time of rb.coverage includes simulating them and
summarizing; that of statsmodels covers its fits and covariances alone. It is timed twice: as it
comes, and "warm", started at the truth as rb.coverage starts a linear model.

Run: python benchmarks/fig4.py [RUNS]
"""

import os
import sys
import time
import warnings

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np
import statsmodels.api as sm

import rbitlab as rb
from rbitlab.planning.recovery import simulated_batches

TRUTH = {"alpha": 0.01, "beta": 0.4}
START = np.log([TRUTH["alpha"], 1 - TRUTH["beta"]])


def with_statsmodels(plan, runs, seed, guess=None):
    """CPU seconds, and [run, estimate or standard error, parameter] for log10 alpha and beta."""
    family = sm.families.Binomial(sm.families.links.CLogLog())
    seconds = 0.0
    answers = []
    truths = np.tile(rb.EF.to_fitting(TRUTH), (runs, 1))
    for batch, studies in simulated_batches(rb.EF, truths, plan, 1, np.random.default_rng(seed)):
        columns = (
            studies.outcomes.misses,
            studies.history.feature("k"),
            studies.history.feature("dt"),
        )
        start = time.process_time()
        for forgot, k, delay in zip(
            *(column.reshape(len(batch), -1) for column in columns), strict=True
        ):
            glm = sm.GLM(
                forgot, np.column_stack([np.ones(len(k)), k]), family, offset=np.log(delay)
            )
            x = glm.fit(guess).params
            # The paper's covariance is from the observed information, unlike the default one.
            errors = np.sqrt(np.diag(np.linalg.pinv(-glm.hessian(x, scale=1.0))))
            answers.append(
                [[x[0] / np.log(10), -np.expm1(x[1])], errors * [1 / np.log(10), np.exp(x[1])]]
            )
        seconds += time.process_time() - start
    return seconds, np.array(answers)


def with_rbitlab(plan, runs, seed):
    start = time.process_time()
    result = rb.coverage(rb.EF, TRUTH, plan, runs, seed)
    result.summary("log")
    return time.process_time() - start, result


def timings(ours, *theirs):
    return f"{ours:6.2f} s" + "".join(
        f" {seconds:7.2f} s {seconds / ours:4.0f}x" for seconds in theirs
    )


if __name__ == "__main__":
    # statsmodels warns where no maximum exists.
    warnings.filterwarnings("ignore", module="statsmodels|__main__")
    runs = int(sys.argv[1]) if sys.argv[1:] else 1000
    seed = int(time.time())
    print(
        f"Seed {seed}. Compiling EF, once: {with_rbitlab(rb.Schedule.iid(10), 10, seed)[0]:.2f} s."
    )
    print(
        "     N  rbitlab     statsmodels            warm  no maximum  agree  "
        "coverage (ours; theirs)"
    )
    totals = np.zeros(3)
    for size in (10, 100, 1000, 10_000):
        ours, result = with_rbitlab(rb.Schedule.iid(size), runs, seed)
        theirs, answers = with_statsmodels(rb.Schedule.iid(size), runs, seed)
        seconds = ours, theirs, with_statsmodels(rb.Schedule.iid(size), runs, seed, START)[0]
        totals += seconds
        finite = ~result.penalized
        low, high = result.limits("log")
        estimate = answers[:, 0]
        reach = 1.959964 * answers[:, 1]
        gap = np.maximum(abs(estimate - reach - low), abs(estimate + reach - high)) / (high - low)
        agree = (gap < 0.01).all(1)[finite].mean()
        covered = [
            result.covered("log").to_numpy(),
            abs(estimate - result.truths().to_numpy()) <= reach,
        ]
        print(
            f"{size:>6} {timings(*seconds)} {(~finite).sum():11} {agree:6.1%} ",
            "; ".join("{:.3f} {:.3f}".format(*hits[finite].mean(0)) for hits in covered),
        )
        # With ten trials, statsmodels' clipping of probabilities can move a nearly flat peak.
        if size > 10 and agree < 0.99:
            sys.exit("The answers differ.")
    print(f" whole {timings(*totals)}")
    print(
        "Of runs with a finite maximum, 'agree' is the share whose limits match to 1% of the "
        "interval."
    )
