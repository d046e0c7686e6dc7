"""Longer checks of rb.posterior, on simulated data. The tests run smaller versions of them.

Run: python benchmarks/posterior_checks.py [calibration] [recovery] [errors]
"""

import sys

import numpy as np
import pandas as pd
from scipy.stats import chisquare

import rbitlab as rb
from rbitlab.memory.priors import Priors
from rbitlab.study.collins import DEADLINE, collins_design, simulate_collins

MODELS = [model.with_rt(deadline=DEADLINE, failures=True) for model in (rb.PPE, rb.PA)]


def people_from_priors(model, count, rng):
    """As `rb.simulate` takes them, around the defaults, and their parameters on the natural scale."""
    priors = Priors.of(model.params)
    theta = priors.theta(priors.sample(count, rng))
    offsets = np.transpose(theta) - model.to_fitting(model.defaults)
    return pd.DataFrame(offsets, columns=model.names), model.to_natural(theta)


def calibration(model, runs, rng, widen=1):
    """Simulation-based calibration (Talts et al., 2018), a run being one item on a Collins schedule.

    Returns each parameter's p-value for the truth's rank among the draws being uniform.
    """
    design, (people, truths) = collins_design(items=1), people_from_priors(model, runs, rng)
    trials = rb.simulate(model, model.defaults, design, people, rng=rng)
    trials = trials[pd.factorize(trials["item"])[0] == trials["participant"] % design.items]
    fitted = rb.posterior(model, trials, rng, draws=500, widen=widen)
    order = fitted.evidence.index.get_level_values("participant")
    ranks = {name: (fitted.draws[name] < truths[name][order, None]).mean(1) for name in model.names}
    return pd.Series(
        {name: chisquare(np.histogram(x, 10, (0, 1))[0]).pvalue for name, x in ranks.items()}
    )


def recovery(truth, rival, participants, rng, items=3, share=False):
    """Each participant's ln Bayes factor for the truth. Their parameters come from its priors."""
    people = people_from_priors(truth, participants, rng)[0]
    trials = simulate_collins(truth, truth.defaults, items, rng, participants=people)
    own, other = (
        rb.posterior(model, trials, rng, draws=200, share=share) for model in (truth, rival)
    )
    return (own.evidence - other.evidence)["log_evidence"].groupby("participant").sum()


def errors(model, repeats=12):
    """The stated Monte Carlo error of one participant's log evidence, against its scatter over seeds."""
    trials = simulate_collins(model, model.defaults, rng=1)
    fits = [rb.posterior(model, trials, seed, draws=500) for seed in range(repeats)]
    found, long = (
        [fit.log_evidence for fit in fits],
        rb.posterior(model, trials, repeats, draws=20_000),
    )
    return {
        "stated": np.mean([fit.log_evidence_error for fit in fits]),
        "seen": np.std(found, ddof=1),
        "bias": np.mean(found) - long.log_evidence,
    }


if __name__ == "__main__":
    wanted, rng = sys.argv[1:] or ["calibration", "recovery", "errors"], np.random.default_rng(1)
    for model, rival in (MODELS, MODELS[::-1]):
        if "calibration" in wanted:
            print(model.name, "calibration p:", calibration(model, 1000, rng).round(3).to_dict())
        if "errors" in wanted:
            print(model.name, "log evidence:", pd.Series(errors(model)).round(2).to_dict())
        for share in (False, True) if "recovery" in wanted else ():
            for pair in ((model, rival), (model.base, rival.base)):
                won = (recovery(*pair, 10, rng, share=share) > 0).sum()
                print(f"{model.name} favoured for {won} of 10 on {pair[0].observes}, share={share}")
