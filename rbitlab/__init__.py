"""A lab for recall experiments. The public names load on first use, so that pages open quickly."""

from importlib import import_module
from typing import Any

_HOMES = {
    "errors": ["InputError"],
    "memory.model": ["Model"],
    "memory.param": ["Param"],
    "memory.catalog": ["EF", "Weibull", "Practice", "ACTR", "PPE", "PA", "pavlik_anderson"],
    "study.schedule": ["Schedule"],
    "study.simulation": ["simulate"],
    "study.reading": ["read_trials", "read_log"],
    "inference.fitting": ["fit"],
    "inference.bayes": ["posterior"],
    "inference.evidence": ["bayes_factor"],
    "inference.comparison": ["compare"],
    "inference.from_rates": ["fit_rates"],
    "inference.meta": ["meta_analyze"],
    "planning.fisher": ["information"],
    "planning.optimizer": ["optimize_schedule"],
    "planning.plan": ["Plan"],
    "planning.sample_size": ["power"],
    "planning.recovery": ["coverage", "recovery"],
}
_MODULE_OF = {name: module for module, names in _HOMES.items() for name in names}
__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'rbitlab' has no attribute {name!r}")
    return getattr(import_module(f"rbitlab.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
