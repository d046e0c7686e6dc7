"""Fit a model to a trial table."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from rbitlab.aliases import Array
from rbitlab.errors import require
from rbitlab.inference.likelihood import Likelihood, Term, intercepts
from rbitlab.inference.mixed import Mixed, fit_mixed
from rbitlab.inference.pooled import anchored, fit_pooled
from rbitlab.inference.problems import (
    baseline_problems,
    estimation_problems,
    item_problems,
    search_problems,
)
from rbitlab.inference.results import Fit
from rbitlab.inference.sandwich import Evidence
from rbitlab.memory.model import Model
from rbitlab.study.trials import Table

MAX_LEVELS = 20
MAX_ITEMS = 100
MAX_VARYING = 4  # quadrature takes three nodes for each, multiplied
Covariates = Mapping[str, str | Sequence[str]]


def covariate_terms(model: Model, table: Table, covariates: Covariates) -> list[Term]:
    """A slope for a numeric column, about its mean; for any other, each level against the first in sorted order."""
    terms = []
    for name, columns in covariates.items():
        index, width = model.index(name), model[name].width
        for column in [columns] if isinstance(columns, str) else columns:
            values = table.column(column)
            usable = values.notna().all() and not values.isin([np.inf, -np.inf]).any()
            require(
                usable,
                f"The covariate {column!r} is missing on some scored trials. Fill it in, or drop them.",
            )
            require(values.nunique() > 1, f"The covariate {column!r} never changes. Leave it out.")
            if pd.api.types.is_numeric_dtype(values) and column != "item":
                centered = values.to_numpy(float) - values.mean()
                terms.append(
                    Term(f"{name}: {column}", index, 0, width / centered.std(), centered, False)
                )
                continue
            codes, levels = pd.factorize(values.astype(str), sort=True)
            limit = MAX_ITEMS if column == "item" else MAX_LEVELS
            require(
                len(levels) <= limit,
                f"{column!r} has over {limit} levels. Group them, or use numbers.",
            )
            # Items are measured from their mean, so that the parameter itself stays the average item's.
            first = (codes == 0) * float(column == "item")
            for code, level in list(enumerate(levels))[1:]:
                terms.append(
                    Term(
                        f"{name}: {column}={level}", index, 0, width, (codes == code) - first, False
                    )
                )
    return terms


def _population_covariance(mixed: Mixed, free: Array) -> tuple[Array, Array]:
    """The covariance, and each coefficient's degrees of freedom.

    The share of a variance that comes from participants is estimated from few numbers, so it gets Bessel's
    correction and Student's t. The share that comes from the trials is as good as known.
    """
    covariance, terms, same = (
        mixed.covariance(free),
        mixed.likelihood.terms,
        np.diff(mixed.unit) == 0,
    )
    within = np.array(
        [term.values is not None and np.diff(term.values)[same].any() for term in terms]
    )
    between = [
        term.param
        for term, inside in zip(terms, within, strict=True)
        if not term.sets_level and not inside
    ]
    spare = max(mixed.unit[-1] - np.bincount(between, minlength=1).max(), 1)
    if within.any():
        # Such a covariate's effect may differ from person to person, which only the sandwich shows.
        whole = Evidence.of(mixed, np.arange(mixed.unit[-1] + 1))
        evidence = Evidence(
            whole.x[free],
            whole.score[:, free],
            whole.information[:, free][:, :, free],
            whole.prior[free],
        )
        stretch = np.ones(len(free))
        stretch[free] = np.sqrt(np.diag(evidence.covariance) / np.diag(covariance)[free]).clip(1)
        covariance = covariance * np.outer(*2 * [np.where(within, stretch, 1)])
    alike = np.linalg.inv(anchored(mixed.likelihood, mixed.x)[2][np.ix_(free, free)])
    share = np.ones(len(free))
    share[free] = (1 - np.diag(alike) / np.diag(covariance)[free]).clip(1e-6)
    correction = np.sqrt(1 + share / spare * ~within)
    return covariance * np.outer(correction, correction), spare / np.where(within, 1, share)


def fit(
    model: Model,
    trials: pd.DataFrame | Table,
    pooled: bool = False,
    *,
    covariates: Covariates | None = None,
    vary: Sequence[str] | None = None,
) -> Fit:
    """Estimate a model's parameters. No starting values are needed.

    Participants differ in the parameters named in `vary`, by default `model.varying`, unless `pooled`
    treats them as one learner. `covariates` such as `{"alpha": ["age", "condition"]}` shift a parameter,
    on its fitting scale, by columns of the table. A model `.with_rt()` is fitted to the response times too.
    """
    require(isinstance(model, Model), "Give a model first, then the trials: rb.fit(rb.EF, trials).")
    table = Table.of(trials)
    terms = intercepts(model) + covariate_terms(model, table, covariates or {})
    person, people = table.codes("participant")
    pooled = pooled or len(people) < 2
    whole = Likelihood.of_table(model, table, terms)
    likelihood, place = whole.merged() if pooled else whole.merged(person)
    single = fit_pooled(likelihood, tolerance=1e-10 if pooled else 1e-6)
    names, free = [term.name for term in terms], single.free[0]
    held = tuple(name for name, is_free in zip(names, free, strict=True) if not is_free)
    if pooled:
        x, loglik = single.x[0], float(single.loglik[0])
        problems = estimation_problems(likelihood, single, "Firth's bias-reducing penalty")
        problems += search_problems(likelihood, x, single.converged[0]) + baseline_problems(
            model, table, loglik
        )
        return Fit(
            model,
            names,
            x,
            single.covariance[0],
            held,
            table=table,
            loglik=loglik,
            problems=tuple(problems),
            _theta=likelihood.theta(x),
            _pooled=(likelihood, single),
        )

    vary = [vary] if isinstance(vary, str) else vary
    varying = [
        index
        for index in map(model.index, dict.fromkeys(model.varying if vary is None else vary))
        if free[index]
    ]
    require(
        len(varying) <= MAX_VARYING,
        f"At most {MAX_VARYING} parameters can vary between participants. Name fewer in `vary`.",
    )
    unit = person[np.unique(place, return_index=True)[1]]
    mixed = fit_mixed(likelihood, unit, varying, free)
    loglik = float(mixed.units.loglik.sum())
    problems = estimation_problems(likelihood, single, "a weak prior")
    problems += search_problems(likelihood, mixed.x, mixed.converged) + baseline_problems(
        model, table, loglik
    )
    problems += item_problems(model, table, mixed.predicted[place])
    covariance, df = _population_covariance(mixed, free)
    population = mixed.population(people)
    return Fit(
        model,
        names,
        mixed.x,
        covariance,
        held,
        population,
        df,
        table=table,
        loglik=loglik,
        problems=tuple(problems),
        _theta=mixed.theta_at(mixed.units.mean),
    )
