"""The peers' side of each race. This file runs in a peer's own environment, which has no rbitlab.

It answers pickled (function, arguments) requests with (CPU seconds, result).
"""

import pickle
import sys
import time
import warnings

import numpy as np
import pandas as pd


def statsmodels_ef(forgot, k, delay, guess=None, newton=True):
    """[estimate or error, parameter] for log10 alpha and beta, by the observed information.

    Newton's method is its quickest here. The default, IRLS, gives the expected information instead.
    """
    import statsmodels.api as sm

    family = sm.families.Binomial(sm.families.links.CLogLog())
    glm = sm.GLM(forgot, np.column_stack([np.ones(len(k)), k]), family, offset=np.log(delay))
    try:
        fit = glm.fit(guess, method="newton" if newton else "IRLS")
        x = fit.params
        errors = fit.bse if newton else np.sqrt(np.diag(np.linalg.pinv(-glm.hessian(x, scale=1.0))))
    except ValueError:  # a singular Hessian, where no maximum exists
        return np.full((2, 2), np.nan)
    return np.array([[x[0] / np.log(10), -np.expm1(x[1])], errors * [1 / np.log(10), np.exp(x[1])]])


def pyrbit_ef(forgot, k, delay, guess=(1e-3, 0.5)):
    from pyrbit import ef

    recall, delay, k = (1 - forgot).tolist(), delay.tolist(), k.tolist()
    options = {
        "method": "L-BFGS-B",
        "bounds": [(1e-5, 0.1), (0, 0.99)],
    }  # those of its own examples
    alpha, beta = ef.identify_ef_from_recall_sequence(
        recall, delay, k, guess, options, verbose=False
    ).x
    covariance = np.linalg.pinv(ef.ef_observed_information_matrix(recall, delay, alpha, beta, k))
    return np.array(
        [
            [np.log10(alpha), beta],
            np.sqrt(np.diag(ef.covar_delta_method_log_alpha(alpha, covariance))),
        ]
    )


def ef_columns(trials):
    """What a regression needs: failure, repetitions and delay on each scored trial."""
    trials = trials.sort_values("time_s")
    traces = trials.groupby(["participant", "item"], sort=False)["time_s"]
    columns = np.array([1 - trials["correct"], traces.cumcount() - 1, traces.diff()], float)
    return columns[:, ~np.isnan(columns).any(0)]


def from_table(fitter, trials):
    return globals()[fitter](*ef_columns(trials))


def each_study(fitter, studies, *options):
    return np.array([globals()[fitter](*study, *options) for study in studies])


def pyrbit_actr(recall, ages):
    """[estimate or standard error, parameter] for d, s and tau."""
    from pyrbit import actr

    x = actr.identify_actr_from_recall_sequence(recall, ages, verbose=False).x
    return np.array(
        [
            x,
            np.sqrt(
                np.diag(np.linalg.inv(actr.actr_observed_information_matrix(recall, ages, *x)))
            ),
        ]
    )


def pyrbit_information(items, times, truth, runs, seed, lean):
    """[run, parameter, parameter]: each simulated participant's observed information.

    `gen_hessians`, pyrbit's way to the figure, is told to skip its fits.
    `lean` calls only its inner sum.
    """
    from pyrbit import ef, information, mem_utils

    schedule = mem_utils.Schedule(items, times)
    learner = ef.ExponentialForgetting(schedule.nitems, *truth, seed=seed)
    k, delay = ef.get_k_delta_schedule(schedule)
    tests = [n for n in range(len(k)) if k[n] >= 0]

    def play(learner):
        recall = [answer[0] for answer in mem_utils.run_trials(learner, schedule)[0]]
        return [[column[n] for n in tests] for column in (recall, delay, k)]

    if lean:
        studies = (play(learner) for _ in range(runs))
        return np.array(
            [ef.ef_observed_information_matrix(*study[:2], *truth, study[2]) for study in studies]
        )
    found = information.gen_hessians(len(tests), runs, truth, learner, play, [])[0]
    return np.sum(found["observed_hessians"], 1).T.reshape(runs, 2, 2)


def pyrbit_power(truths, delays, participants, runs, seed):
    """Fisher's combined p-value in each simulated study."""
    from pyrbit import design, ef, mem_utils

    seeds = iter(np.random.default_rng(seed).integers(2**62, size=2 * runs).tolist())
    groups = [
        [
            mem_utils.GaussianPopulation(
                ef.ExponentialForgetting, truth, np.zeros((2, 2)), participants, 1, next(seeds)
            )
            for _ in range(runs)
        ]
        for truth in truths
    ]
    schedule = mem_utils.BlockBasedSchedule(1, 0, delays)
    return design.get_p_values_frequency(*groups, schedule, ["fisher"])[2][:, 0]


def version(package):
    from importlib.metadata import version

    return version(package)


if __name__ == "__main__":
    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    while sys.stdin.buffer.peek(1):
        name, arguments = pickle.load(sys.stdin.buffer)
        # Tables travel as plain columns, since the environments' versions of pandas differ.
        arguments = [pd.DataFrame(each) if isinstance(each, dict) else each for each in arguments]
        # Both peers warn where no maximum exists, and an import undoes this filter.
        warnings.simplefilter("ignore")
        start = time.process_time()
        result = globals()[name](*arguments)
        pickle.dump((time.process_time() - start, result), answers, protocol=4)
        answers.flush()
