"""The numerical Hessian that a general optimizer leaves behind (Gori et al., Section 4.4)."""

from collections.abc import Iterator

import numpy as np

from rbitlab.aliases import Array
from rbitlab.inference.likelihood import Likelihood

_IMPOSSIBLE = 1e9  # the cost of values beyond the bounds, from which the line search steps back


def bfgs_errors(likelihood: Likelihood) -> Iterator[Array]:
    """Each run's standard errors on the natural scale, from BFGS's guess at the inverse Hessian.

    As in the paper, the gradient is by finite differences, whose rounding errors spoil the guess
    near the peak. The search starts with every slider in its middle.
    """
    from scipy.optimize import minimize

    params = likelihood.model.params

    def cost(values: Array, run: Likelihood) -> float:
        x = np.array(
            [[param.to_fitting(value) for param, value in zip(params, values, strict=True)]]
        )
        return min(-run.loglik(x)[0], _IMPOSSIBLE) if np.isfinite(x).all() else _IMPOSSIBLE

    start = [
        np.sqrt(np.prod(param.slider)) if param.decades else np.mean(param.slider)
        for param in params
    ]
    for number in range(likelihood.runs):
        with np.errstate(all="ignore"):
            found = minimize(cost, start, (likelihood.of_runs(np.array([number])),), "BFGS")
            errors = np.sqrt(np.diag(found.hess_inv))
        yield errors
