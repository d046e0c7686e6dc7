"""Results as Bokeh views that can be updated in place. Names load on first use."""

from importlib import import_module
from typing import Any

_HOMES = {
    "axis": ["Axis"],
    "plot": ["Plot"],
    "view": ["View"],
    "participant": ["OwnMemory"],
    "findings": ["Recall", "Parameters", "PooledEllipses", "ModelCheck", "TimesCheck"],
    "people": ["TwoAnalyses", "FalseAlarms"],
    "rivals": ["Spacing", "TellingApart", "Confusion"],
    "building": ["Derivatives", "FitAndData", "PlansChecked"],
    "published": ["PosteriorFromRates", "Forest"],
    "responses": ["LearningCurves", "DayThree", "PriorSensitivity"],
    "curves": ["ForgettingCurves", "HalfLives", "GainsOverBaseline"],
    "rates": ["RatesAndEllipses", "TwoStudies"],
    "planning": ["PowerByRecall", "FalsePositives", "PowerCurves"],
    "likelihood": ["HandFit", "Derivation", "SurfaceAndEllipse"],
    "validation": ["IntervalsOneByOne", "Recovered", "Validation"],
    "information": ["InformationByTest", "ObservedInformation", "BestRecall", "Precision"],
}
_MODULE_OF = {name: module for module, names in _HOMES.items() for name in names}
__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'rbitlab.plots' has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
