"""Fit a model to a trial table."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd

from rbitlab.errors import require
from rbitlab.inference.comparison.adequacy import adequacy_of, allowing_for_guessing
from rbitlab.inference.covariates import Covariate, Covariates, names_in
from rbitlab.inference.crossed import ITEMS, PEOPLE, Crossed, likelihood_of
from rbitlab.inference.pooled import fit_pooled
from rbitlab.inference.prediction import Predictor
from rbitlab.inference.problems import baseline_problems, crossed_problems, pooled_problems
from rbitlab.inference.results import Fit
from rbitlab.inference.setting import Setting
from rbitlab.memory.model import Model
from rbitlab.study.chance import Chance, chance_by_trial
from rbitlab.study.trials import Table

_TOLERANCE = 1e-4


def fit(
    model: Model,
    trials: pd.DataFrame | Table,
    pooled: bool = False,
    *,
    covariates: Covariates | None = None,
    vary: Sequence[str] | None = None,
    chance: Chance | None = None,
) -> Fit:
    """Estimate a model's parameters. No starting values are needed.

    Participants differ, items differ, and an item may be harder under one condition than under
    another. Where the log is silent on feedback and guessing, the answers decide, and the fit's
    `problems` say so.

    Parameters
    ----------
    model : Model
        One `.with_rt()` is fitted to the response times too.
    trials : DataFrame
        A trial table, as from `read_trials`.
    pooled : bool
        Treat all trials as one learner's, and all items as alike, as Gori et al. do.
    covariates : dict, optional
        Columns that shift a parameter on its fitting scale, such as `{"alpha": ["age", "hand"]}`.
        A numeric column gets a slope, and any other a step for each level after the first.
        The column "item" lets items differ in that parameter too.
    vary : list of str, optional
        The parameters in which participants differ. By default, `model.varying`.
    chance : float, str or dict, optional
        The probability of a right guess: a number, the name of a column, or one by condition.

    Returns
    -------
    Fit

    Examples
    --------
    >>> import rbitlab as rb
    >>> plan = rb.Schedule.evenly_spaced(5, gap=100, items=20)
    >>> trials = rb.simulate(rb.EF, {"alpha": 0.01, "beta": 0.4}, plan, 24, {"alpha": 0.3}, rng=1)
    >>> result = rb.fit(rb.EF, trials)
    >>> round(result.params["beta"], 1), len(result.participants), len(result.items)
    (0.4, 24, 20)
    """
    require(isinstance(model, Model), "Give a model first, then the trials: rb.fit(rb.EF, trials).")
    table = Table.of(trials)
    vary = None if vary is None else names_in("vary", vary)
    for name in vary or ():
        model.index(name)
    require(not (pooled and vary), "In a pooled fit nobody differs. Leave out vary, or pooled.")
    columns = _covariate_columns(covariates)
    item_vary = [name for name, column in columns if column == "item"]
    require(
        not (pooled and item_vary),
        "In a pooled fit all items are alike. Leave out pooled, and they differ by default.",
    )
    given = [
        Covariate.of(table, column, model[name]) for name, column in columns if column != "item"
    ]
    shifts = [shift for covariate in given for shift in covariate.shifts(table)]
    if chance is None and model.chance:
        chance = model.chance

    if pooled:
        setting = Setting(table, 0.0 if chance is None else chance_by_trial(table, chance), shifts)
        return _pooled(model, setting, given, chance)
    setting = Setting.of(table, chance, shifts)
    fit_in = partial(
        Crossed.fit, tolerance=_TOLERANCE, vary=vary, item_vary=item_vary, hold=True, in_full=True
    )
    if model.has_times:
        if chance is None and model.timing and model.timing.accuracy:
            setting = allowing_for_guessing(Crossed.fit(model.base, setting)).setting
        crossed = fit_in(model, setting)
    else:
        crossed = allowing_for_guessing(fit_in(model, setting))
    if not (crossed.differ(PEOPLE) or crossed.differ(ITEMS) or crossed.setting.chance_se):
        return _pooled(model, crossed.setting, given, chance)
    return _crossed(crossed, given, chance)


def _covariate_columns(covariates: Covariates | None) -> list[tuple[str, str]]:
    """Pairs of a parameter and a column."""
    require(
        covariates is None or isinstance(covariates, Mapping),
        'Say which parameter each covariate shifts, such as covariates={"alpha": "condition"}.',
    )
    return [
        (name, column)
        for name, columns in (covariates or {}).items()
        for column in names_in("Each covariate", columns)
    ]


def _pooled(
    model: Model, setting: Setting, covariates: list[Covariate], chance: Chance | None
) -> Fit:
    whole = likelihood_of(model, setting)
    likelihood, _ = whole.merged()
    result = fit_pooled(likelihood)
    x, loglik = result.x[0], float(result.loglik[0])
    names = [term.name for term in likelihood.terms]
    problems = pooled_problems(likelihood, result) + baseline_problems(model, setting.table, loglik)
    return Fit(
        model,
        names,
        x,
        result.covariance[0],
        held=tuple(name for name, free in zip(names, result.free[0], strict=True) if not free),
        table=setting.table,
        loglik=loglik,
        chance=0.0 if setting.chance is None else setting.chance,
        problems=(*setting.assumptions, *problems),
        _theta=whole.theta(x),
        _predict=Predictor(model, setting, covariates, chance, x, None),
        _check=partial(adequacy_of, model.base, setting),
        _pooled=(likelihood, result),
    )


def _crossed(crossed: Crossed, covariates: list[Covariate], chance: Chance | None) -> Fit:
    model, setting, mixed = crossed.model, crossed.setting, crossed.mixed
    names = [term.name for term in mixed.likelihood.terms]
    problems = crossed_problems(crossed) + baseline_problems(model, setting.table, mixed.loglik)
    return Fit(
        model,
        names,
        mixed.x,
        crossed.covariance,
        held=tuple(name for name, free in zip(names, crossed.free, strict=True) if not free),
        population=crossed.population(PEOPLE),
        df=np.array([mixed.degrees_of_freedom(axis) for axis in np.eye(len(names))]),
        item_population=crossed.population(ITEMS),
        table=setting.table,
        loglik=mixed.loglik,
        chance=0.0 if setting.chance is None else setting.chance,
        problems=(*setting.assumptions, *problems),
        _theta=mixed.likelihood.theta(mixed.x),
        _values=mixed.predictors,
        _predict=Predictor(model, setting, covariates, chance, mixed.x, crossed),
        _check=partial(adequacy_of, model.base, setting, None if model.has_times else crossed),
    )
