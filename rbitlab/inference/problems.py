"""What can be wrong with a fit, each as a named sentence."""

import numpy as np

from rbitlab.aliases import Array
from rbitlab.inference.likelihood import Likelihood
from rbitlab.inference.pooled import Pooled
from rbitlab.inference.results import Problem
from rbitlab.memory.model import Model
from rbitlab.study.trials import Table


def estimation_problems(likelihood: Likelihood, pooled: Pooled, remedy: str) -> list[Problem]:
    """What the trials leave undetermined. `remedy` names what keeps such an estimate finite."""
    problems = []
    for term, free, way in zip(likelihood.terms, pooled.free[0], pooled.runaway[0], strict=True):
        name, param = term.name, likelihood.model.params[term.param]
        if not free:
            message = (
                f"{name} is not identified: this schedule cannot tell its effect from the other parameters'. "
                "It rests on its default, and the other estimates assume that. Test at more delays and repetitions."
            )
            problems.append(Problem(message, "not identified", name))
        elif way:
            rising = way * (param.rescale(0.0, "natural")[1] if term.sets_level else 1) > 0
            message = (
                f"The data bound {name} on one side only, from {'below' if rising else 'above'}: the likelihood has "
                f"no finite maximum. The estimate uses {remedy}."
            )
            problems.append(Problem(message, "one-sided", name))
    return problems


def search_problems(likelihood: Likelihood, x: Array, converged: bool) -> list[Problem]:
    """Whether the search ended well, and at a sensible place."""
    problems = (
        []
        if converged
        else [Problem("The fit did not converge. Try a simpler model.", "not converged")]
    )
    for term, value in zip(likelihood.terms, x, strict=True):
        if abs(value - term.center) > 2 * term.width:
            message = (
                f"{term.name} lies far outside its plausible range, or presses on its bound. Check that times "
                "are in seconds. If they are, the model is straining to fit, and this estimate means little."
            )
            problems.append(Problem(message, "implausible", term.name))
    return problems


def baseline_problems(model: Model, table: Table, loglik: float) -> list[Problem]:
    problems = []
    counts = np.array([table.correct.sum(), (1 - table.correct).sum()])
    constant = counts @ np.log(np.maximum(counts, 1) / counts.sum())
    if loglik < constant - len(model.params) and not model.has_times:
        message = (
            f"{model.name} fits worse than a constant recall rate (log-likelihood {loglik:,.1f} against "
            f"{constant:,.1f}), so its parameters mean little here. See `adequacy` for the models that fit better."
        )
        problems.append(Problem(message, "worse than a constant"))
    return problems


def item_problems(model: Model, table: Table, predicted: Array) -> list[Problem]:
    """Whether items' totals scatter more than chance allows (p < 0.001), by an SD of over 0.3 in log odds."""
    item, labels = table.codes("item")
    residual, variance = (
        np.bincount(item, table.correct - predicted),
        np.bincount(item, predicted * (1 - predicted)),
    )
    excess = (residual**2 / (variance + 0.25)).sum() - len(labels)
    if not excess > max(4 * np.sqrt(2 * len(labels)), 0.3**2 * variance.sum()):
        return []
    message = (
        "Items differ in difficulty, which this fit leaves out: it biases the effect of repetition, and the intervals "
        f'hold for these items only. To allow for it, add covariates={{"{model.varying[0]}": "item"}} to rb.fit.'
    )
    return [Problem(message, "items differ")]
