"""Results as Bokeh views that can be updated in place. Names load on first use."""

from rbitlab.lazy import loader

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
__all__ = [name for names in _HOMES.values() for name in names]
__getattr__ = loader(__name__, _HOMES)
