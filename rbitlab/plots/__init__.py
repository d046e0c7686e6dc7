"""Results as Bokeh views that can be updated in place. Names load on first use."""

from rbitlab.lazy import loader

_HOMES = {
    "axis": ["Axis"],
    "plot": ["Plot"],
    "view": ["View"],
    "study": ["Design"],
    "participant": ["OwnMemory"],
    "findings": ["Recall", "Parameters", "PooledEllipses", "ModelCheck", "TimesCheck"],
    "lessons.people_differ": ["TwoAnalyses", "FalseAlarms"],
    "lessons.rival_models": ["Spacing", "TellingApart", "Confusion"],
    "lessons.build_your_own_model": ["Derivatives", "FitAndData", "PlansChecked"],
    "lessons.published_studies": ["PosteriorFromRates", "Forest"],
    "lessons.response_times": ["LearningCurves", "DayThree", "PriorSensitivity"],
    "curves": ["ForgettingCurves", "HalfLives", "GainsOverBaseline"],
    "rates": ["RatesAndEllipses", "TwoStudies"],
    "planning": ["PowerByRecall", "FalsePositives", "PowerCurves"],
    "lessons.likelihood": ["HandFit", "Derivation", "SurfaceAndEllipse"],
    "lessons.coverage": ["IntervalsOneByOne", "Recovered", "Validation"],
    "lessons.informativeness": [
        "InformationByTest",
        "ObservedInformation",
        "BestRecall",
        "Precision",
    ],
}
__all__ = [name for names in _HOMES.values() for name in names]
__getattr__ = loader(__name__, _HOMES)
