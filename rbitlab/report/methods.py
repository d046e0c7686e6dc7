"""A methods paragraph that is true to one analysis, and the Python that repeats it."""

import re
from collections.abc import Iterable, Iterator
from importlib.metadata import version

from rbitlab.inference.analysis import Analysis, was_tested
from rbitlab.inference.comparison.confounds import item_counts_if_different
from rbitlab.inference.comparison.contrasts import LEVEL_SHARE, at_an_extreme
from rbitlab.inference.comparison.result import Comparison
from rbitlab.inference.comparison.verdict import ALPHA
from rbitlab.memory.model import Model
from rbitlab.report.section import Section


def python_name(model: Model) -> str:
    return re.sub(r"\W", "", model.name)


def _listed(names: Iterable[str]) -> str:
    *most, last = names
    return f"{', '.join(most)} and {last}" if most else last


def _data(analysis: Analysis) -> Iterator[str]:
    table, reading = analysis.table, analysis.study.reading
    counts = {noun: len(table.codes(noun)[1]) for noun in ("participant", "item", "condition")}
    sizes = _listed(f"{count:,} {noun}{'s' * (count != 1)}" for noun, count in counts.items())
    simulated = " simulated" * bool(analysis.study.about)
    yield (
        f"We analyzed {len(table.correct):,}{simulated} scored trials ({sizes}) with rbitlab {version('rbitlab')}."
    )
    yield "An item's first exposure was not scored."
    if reading.left_out:
        yield (
            f"Rows left out of the log: {'; '.join(f'{part.rows:,} ({part.reason})' for part in reading.left_out)}."
        )
    if reading.how.get("time", "").startswith("rebuilt"):
        yield "The trials' times were rebuilt from durations and pauses."
    exposure = table.traces.exposure
    if not exposure.all():
        failed = "failed tests" if (table.traces.outcome[~exposure] == 0).all() else "trials"
        yield f"{(~exposure).sum():,} {failed} did not count as exposures."


def _model(analysis: Analysis) -> Iterator[str]:
    adequacy, model, first = (
        analysis.adequacy,
        analysis.model,
        next(iter(analysis.estimates.values())),
    )
    held_out = "participant" if adequacy.subject.mixed.vary else "item"
    yield (
        f"The models {_listed(each.model.name for each in adequacy.candidates)} "
        "and a constant were ranked by "
        f"approximate leave-one-{held_out}-out log-likelihood."
    )
    how = (
        "our own choice" if adequacy.given else "the simplest within one standard error of the best"
    )
    yield f"We used {model.name} ({model.meaning}), {how}."
    if analysis.comparison:
        own = _listed(model.params[index].letter for index in adequacy.subject.varying)
        yield f"Each condition had its own {own}; any other parameter was shared."
    elif len(analysis.estimates) > 1:
        yield "Each condition was fitted by itself."
    if first.population and first.population.names:
        yield (
            f"We let {_listed(model[name].letter for name in first.population.names)} vary between "
            "participants, normally on an unbounded scale, and fitted this mixed "
            "model by adaptive Gauss-Hermite "
            "quadrature with a weak prior."
        )
    elif analysis.comparison or first.population:
        yield "No parameter varied between participants."
    else:
        yield "It was fitted by maximum likelihood, with Firth's penalty if that had no finite maximum."


def _tests(comparison: Comparison) -> Iterator[str]:
    tested = [each for each in comparison.judgements if was_tested(each)]
    if len(tested) < len(comparison.judgements):
        yield "Pairs with too few participants or items, or with no overlap in delays, were not tested."
    if not tested:
        return
    varying = [
        comparison.model.params[index].letter for index in comparison.adequacy.subject.varying
    ]
    level = ALPHA * (LEVEL_SHARE if len(varying) > 1 else 1)
    shape = (
        f" and Hotelling's test of {_listed(varying)} at {ALPHA - level:.2g}"
        if len(varying) > 1
        else ""
    )
    yield (
        "Conditions were compared with bias-reduced sandwich errors clustered by participant, by a t-test of "
        f"predicted recall on one common schedule at level {level:.2g}{shape}"
        f"{', with Holm’s correction across pairs' * (len(tested) > 1)}."
    )
    place = comparison.conditions.index
    if any(
        item_counts_if_different(comparison.table, (place(j.first), place(j.second)))
        for j in tested
    ):
        yield "Where conditions had different items, the errors were also clustered by item."
    if any(
        at_an_extreme(comparison.table)[[place(j.first), place(j.second)]].any() for j in tested
    ):
        yield (
            "Where a condition had hardly any failures or hardly any successes, Student's t-test of the "
            "participants' recall rates set a lower limit on the p-value."
        )
    if not all(each.same_schedule for each in tested):
        adequacy = comparison.adequacy
        models = [adequacy.subject] if adequacy.given else adequacy.plausible
        yield (
            "Where schedules differed, a difference had to hold under "
            f"{_listed(each.model.name for each in models)}"
            f"{'' if adequacy.given else ' (not ruled out by the data)'}, also when allowing for misfit."
        )


def _paragraph(analysis: Analysis) -> Iterator[str]:
    yield from _data(analysis)
    yield from _model(analysis)
    if analysis.comparison:
        yield from _tests(analysis.comparison)
    if analysis.pooled:
        yield (
            "For reference, we also pooled each condition's trials as one learner's (Gori, Fruchard and Bailly, 2024)."
        )
    if joint := analysis.joint:
        yield (
            f"Separately, {joint.model.name} was fitted to {joint.model.observes}, with gamma-distributed times."
        )
        if analysis.timing and analysis.timing.covariates:
            yield f"There, condition was a covariate on {_listed(analysis.timing.covariates)}."


def _lines(analysis: Analysis) -> Iterator[str]:
    model = f"rb.{python_name(analysis.model)}"
    given = f", {model}" if analysis.adequacy.given else ""

    def fit_each(name: str, options: str = "") -> str:
        if len(analysis.estimates) == 1:
            return f"{name} = rb.fit({model}, trials{options})\nprint({name})"
        fits = f'{{label: rb.fit({model}, part{options}) for label, part in trials.groupby("condition")}}'
        if (
            len(analysis.estimates) < analysis.table.frame["condition"].nunique()
        ):  # some have no scored trial
            fits = f"{fits[:-1]} if label in {list(analysis.estimates)!r}}}"
        return f"{name} = {fits}\nprint({name})"

    yield "import rbitlab as rb"
    if not analysis.comparison:
        yield "from rbitlab.inference.comparison.adequacy import check_adequacy"
    yield (
        analysis.study.code
        if analysis.study.code.startswith("from")
        else f"\n{analysis.study.code}"
    )
    if analysis.comparison:
        yield f"result = rb.compare(trials{given})"
        yield 'print(result, result.parameters, result.adequacy, sep="\\n")'
    else:
        yield f"checks = check_adequacy(trials{given})\nprint(checks)\n{fit_each('fit')}"
    if analysis.pooled:
        yield fit_each("pooled", ", pooled=True")
    if analysis.timing and analysis.joint:
        covariates = (
            f", covariates={analysis.timing.covariates}" if analysis.timing.covariates else ""
        )
        yield (
            f"joint = rb.fit(rb.{python_name(analysis.timing.model)}.with_rt(), trials{covariates})\nprint(joint)"
        )


def methods(analysis: Analysis) -> Section:
    paragraph, code = " ".join(_paragraph(analysis)), "\n".join(_lines(analysis))
    return Section(
        "Methods", paragraph, remark="These Python lines repeat the analysis.", code=code
    )
