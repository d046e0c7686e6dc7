"""What can be wrong with a fit, each as a named sentence."""

import re

import numpy as np

from rbitlab.aliases import Array
from rbitlab.inference.crossed import Crossed
from rbitlab.inference.likelihood import Likelihood, Term
from rbitlab.inference.pooled import Pooled, fit_pooled, identified
from rbitlab.inference.results import Problem
from rbitlab.memory.model import Model
from rbitlab.study.trials import Table

# A coefficient whose standard error is over this share of its prior's SD rests on that prior. So
# does one that the prior holds back by this share of its standard error.
_PRIOR_SHARE = 0.5


def _opening(term: Term) -> str:
    """At the start of a sentence, where a parameter's own name keeps its case."""
    return re.sub("^the ", "The ", term.in_words)


def _not_identified(term: Term, is_free: bool = False) -> Problem:
    consequence = (
        "Its estimate rests largely on a weak prior"
        if is_free
        else "It rests on its default, and the other estimates assume that"
    )
    message = (
        f"{_opening(term)} is not identified: this schedule cannot tell its effect from the other "
        f"parameters'. {consequence}. Test at more delays and repetitions."
    )
    return Problem(message, "not identified", term.name)


def _one_sided(likelihood: Likelihood, pooled: Pooled, remedy: str) -> list[Problem]:
    problems = []
    for term, way in zip(likelihood.terms, pooled.runaway[0], strict=True):
        if not way:
            continue
        if term.sets_level:
            # Some fitting scales run against their parameter, as ln(1 - β) does.
            way *= likelihood.model.params[term.param].rescale(0.0, "natural")[1]
        side = "below" if way > 0 else "above"
        message = (
            f"The data bound {term.in_words} on one side only, from {side}: "
            f"the likelihood has no finite maximum. The estimate uses {remedy}."
        )
        problems.append(Problem(message, "one-sided", term.name))
    return problems


def _search_problems(likelihood: Likelihood, x: Array, converged: bool) -> list[Problem]:
    """Whether the search ended well, and at a sensible place."""
    problems = []
    if not converged:
        problems.append(Problem("The fit did not converge. Try a simpler model.", "not converged"))
    for term, value in zip(likelihood.terms, x, strict=True):
        if abs(value - term.center) > 2 * term.width:
            message = (
                f"{_opening(term)} lies far outside its plausible range, or presses on its bound. "
                "Check that times are in seconds. If they are, the model is straining to fit, and "
                "this estimate means little."
            )
            problems.append(Problem(message, "implausible", term.name))
    return problems


def pooled_problems(likelihood: Likelihood, pooled: Pooled) -> list[Problem]:
    held = [term for term, free in zip(likelihood.terms, pooled.free[0], strict=True) if not free]
    return [
        *map(_not_identified, held),
        *_one_sided(likelihood, pooled, "Firth's bias-reducing penalty"),
        *_search_problems(likelihood, pooled.x[0], pooled.converged[0]),
    ]


def crossed_problems(fit: Crossed) -> list[Problem]:
    mixed, likelihood = fit.mixed, fit.mixed.likelihood
    errors = np.sqrt(np.diag(mixed.solution.covariance))
    undetermined = ~identified(likelihood)[0]
    if likelihood.formula.linear:
        may_run_away = (errors > 0.05 * likelihood.width).any()
    else:
        distance = np.abs(mixed.x - likelihood.center) / likelihood.width
        undetermined |= errors * np.maximum(distance, 1) > _PRIOR_SHARE * likelihood.width
        may_run_away = np.ptp(fit.setting.table.correct) == 0
    problems = []
    if may_run_away:
        merged, _ = likelihood.merged()
        problems += _one_sided(merged, fit_pooled(merged, tolerance=1e-6), "a weak prior")
    problems += [
        _not_identified(likelihood.terms[n], fit.free[n])
        for n in np.flatnonzero(undetermined).tolist()
    ]
    for term in mixed.boundless:
        message = (
            f"The data put no upper limit on how much {term.in_words} differs between "
            "participants or items, so its SD means little."
        )
        problems.append(Problem(message, "implausible", term.name))
    return problems + _search_problems(likelihood, mixed.x, mixed.converged)


def baseline_problems(model: Model, table: Table, loglik: float) -> list[Problem]:
    counts = np.array([table.correct.sum(), (1 - table.correct).sum()])
    constant = counts @ np.log(np.maximum(counts, 1) / counts.sum())
    if model.has_times or loglik >= constant - len(model.params):
        return []
    message = (
        f"{model.name} fits worse than a constant recall rate (log-likelihood {loglik:,.1f} "
        f"against {constant:,.1f}), so its parameters mean little here. The model check, "
        "`adequacy`, has the models that fit better."
    )
    return [Problem(message, "worse than a constant")]
