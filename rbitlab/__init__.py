"""A lab for recall experiments. The public names load on first use, so that pages open quickly."""

from rbitlab.lazy import loader

_HOMES = {
    "errors": ["InputError"],
    "memory.model": ["Model"],
    "memory.param": ["Param"],
    "memory.catalog": ["EF", "Weibull", "Practice", "ACTR", "PPE", "PA", "pavlik_anderson"],
    "study.schedule": ["Schedule"],
    "study.simulation": ["simulate"],
    "logs": ["read_trials", "read_log"],
    "inference.fitting": ["fit"],
    "inference.bayes.posterior": ["posterior"],
    "inference.bayes.bayes_factors": ["bayes_factor"],
    "inference.comparison.result": ["compare"],
    "inference.published.from_rates": ["fit_rates"],
    "inference.published.meta": ["meta_analyze"],
    "planning.fisher": ["information"],
    "planning.optimizer": ["optimize_schedule"],
    "planning.plan": ["Plan"],
    "planning.sample_size": ["power"],
    "planning.recovery": ["coverage", "recovery"],
}
__all__ = [name for names in _HOMES.values() for name in names]
__getattr__ = loader(__name__, _HOMES)


def __dir__() -> list[str]:
    return __all__
