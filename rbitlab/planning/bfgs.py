"""The numerical Hessian that a general-purpose optimizer leaves behind (Gori et al., Section 4.4)."""

from collections.abc import Iterator

import numpy as np

from rbitlab.inference.likelihood import Likelihood
from rbitlab.memory.links import Array


def bfgs_errors(likelihood: Likelihood) -> Iterator[Array]:
    """Each run's standard errors on the natural scale, from L-BFGS-B's running guess at the inverse Hessian.

    The guess depends on the path: here from a third of the way along each slider, and within the sliders.
    """
    from scipy.optimize import minimize

    params = likelihood.model.params

    def cost(values: Array, run: Likelihood) -> tuple[float, Array]:
        x = [param.to_fitting(value) for param, value in zip(params, values, strict=True)]
        slopes = [param.rescale(at, "natural")[1] for param, at in zip(params, x, strict=True)]
        loglik, gradient, _ = run(np.array([x]))
        return -loglik[0], -gradient[0] / slopes

    bounds = np.array([param.slider for param in params])
    start = [param.to_natural(param.to_fitting(np.array(param.slider)) @ [2 / 3, 1 / 3]) for param in params]
    for number in range(likelihood.runs):
        run = likelihood.of_runs(np.array([number]))
        found = minimize(cost, start, (run,), "L-BFGS-B", jac=True, bounds=bounds)
        yield np.sqrt(np.diag(found.hess_inv.todense()))
