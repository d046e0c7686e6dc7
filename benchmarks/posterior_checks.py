"""Longer checks of rb.posterior, on simulated data. The tests run smaller versions of them.

Run: python benchmarks/posterior_checks.py [calibration] [recovery] [defaults] [errors]
"""

import sys
from functools import partial

import numpy as np
import pandas as pd
from scipy.stats import chisquare

import rbitlab as rb
from rbitlab.memory.priors import Priors
from rbitlab.study.collins import DEADLINE, collins_design, simulate_collins

MODELS = [model.with_rt(deadline=DEADLINE, failures=True) for model in (rb.PPE, rb.PA)]


def people_from_priors(model, count, rng):
    """As `rb.simulate` takes them, around the defaults, and their natural parameters."""
    priors = Priors.of(model.params)
    theta = priors.theta(priors.sample(count, rng))
    offsets = np.transpose(theta) - model.to_fitting(model.defaults)
    return pd.DataFrame(offsets, columns=model.names), model.to_natural(theta)


def calibration(model, runs, rng, widen=1):
    """Simulation-based calibration (Talts et al., 2018). A run is one item on one schedule.

    Returns each parameter's p-value for the truth's rank among the draws being uniform.
    """
    design = collins_design(items=1)
    people, truths = people_from_priors(model, runs, rng)
    trials = rb.simulate(model, model.defaults, design, people, rng=rng)
    trials = trials[pd.factorize(trials["item"])[0] == trials["participant"] % design.items]
    fitted = rb.posterior(model, trials, rng, draws=500, widen=widen)
    order = fitted.evidence.index.get_level_values("participant")
    ranks = {name: (fitted.draws[name] < truths[name][order, None]).mean(1) for name in model.names}
    return pd.Series(
        {name: chisquare(np.histogram(x, 10, (0, 1))[0]).pvalue for name, x in ranks.items()}
    )


def recovery(truth, rival, participants, rng, items=3, share=True):
    """Each participant's ln Bayes factor for the truth. Their parameters come from its priors."""
    people = people_from_priors(truth, participants, rng)[0]
    trials = simulate_collins(truth, truth.defaults, items, rng, participants=people)
    own, other = (
        rb.posterior(model, trials, rng, draws=200, share=share) for model in (truth, rival)
    )
    return (own.evidence - other.evidence)["log_evidence"].groupby("participant").sum()


def recovery_at_defaults(truth, rival, participants, rng, items=3, **sharing):
    """As `recovery`, for participants who all have the true model's default parameters."""
    trials = simulate_collins(truth, truth.defaults, items, rng, participants=participants)
    own, other = (
        rb.posterior(model, trials, rng, draws=200, **sharing) for model in (truth, rival)
    )
    return (own.evidence - other.evidence)["log_evidence"].groupby("participant").sum()


def errors(model, repeats=12):
    """The stated error of one participant's log evidence by item, and its scatter over seeds."""
    trials = simulate_collins(model, model.defaults, rng=1)
    fits = [rb.posterior(model, trials, seed, share=False, draws=500) for seed in range(repeats)]
    found = [fit.log_evidence for fit in fits]
    long = rb.posterior(model, trials, repeats, share=False, draws=20_000)
    return {
        "stated": np.mean([fit.log_evidence_error for fit in fits]),
        "seen": np.std(found, ddof=1),
        "bias": np.mean(found) - long.log_evidence,
    }


def report_recovery(check, model, rival, participants, rng):
    for share in (False, True):
        for truth, other in ((model, rival), (model.base, rival.base)):
            log_bf = check(truth, other, participants, rng, share=share)
            print(
                f"{model.name} favoured for {(log_bf > 0).sum()} of {participants} on "
                f"{truth.observes}, share={share}; median ln BF {log_bf.median():+.1f}"
            )


if __name__ == "__main__":
    wanted = sys.argv[1:] or ["calibration", "recovery", "defaults", "errors"]
    rng = np.random.default_rng(1)
    for model, rival in (MODELS, MODELS[::-1]):
        if "calibration" in wanted:
            print(model.name, "calibration p:", calibration(model, 1000, rng).round(3).to_dict())
        if "errors" in wanted:
            print(model.name, "log evidence:", pd.Series(errors(model)).round(2).to_dict())
        if "recovery" in wanted:
            report_recovery(recovery, model, rival, 10, rng)
        if "defaults" in wanted:
            report_recovery(partial(recovery_at_defaults, items=1), model, rival, 60, rng)
