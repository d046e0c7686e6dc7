"""A methods paragraph that is true to one analysis, with every assumption that drove it."""

import re
from collections.abc import Iterator
from importlib.metadata import version

import numpy as np
import sympy as sp

from rbitlab.inference.analysis import Analysis
from rbitlab.inference.comparison.result import Comparison
from rbitlab.inference.crossed import ITEMS, PEOPLE
from rbitlab.memory import symbols
from rbitlab.memory.model import Model
from rbitlab.report import code
from rbitlab.report.section import Section
from rbitlab.text import listed

_GORI, _COLLINS, _BAAYEN = "Gori et al., 2024", "Collins et al.", "Baayen et al., 2008"
_REFERENCES = {
    _BAAYEN: "Baayen, R. H., Davidson, D. J. and Bates, D. M. (2008). Mixed-effects modeling with "
    "crossed random effects for subjects and items. Journal of Memory and Language, 59, 390-412.",
    _COLLINS: "Collins, M. G., Sense, F., Krusmark, M. and Jastrzembski, T. S. Extending the "
    "Predictive Performance Equation to account for multivariate performance.",
    _GORI: "Gori, J., Fruchard, B. and Bailly, G. (2024). Model-based evaluation of recall-based "
    "interaction techniques. CHI '24. doi:10.1145/3613904.3642637.",
}
_MEANINGS = {
    symbols.dt: "dt is the seconds since the item's last exposure",
    symbols.k: "k is the number of the item's earlier exposures less one",
    symbols.successes: "successes counts its earlier correct answers",
    symbols.failures: "failures counts its earlier wrong answers",
    symbols.Past: "Past sums over its earlier exposures",
    symbols.age: "age is the seconds since one of them",
    symbols.rest: "rest is the part of that age between sessions",
    symbols.lag: "lag is the seconds from the exposure before that one",
    symbols.then: "then is the sum as it stood at that exposure",
}


def equation(model: Model) -> str:
    """The model's recall probability in one line of plain text, and what its symbols mean."""
    recall = model.recall.written_out()
    letters = {param: sp.Symbol(param.letter) for param in model.params}
    written = str(recall.xreplace(letters)).replace("**", "^").replace("*", "·")
    written = re.sub(r"\bE\b", "e", written).replace("log(", "ln(")
    meanings = [meaning for symbol, meaning in _MEANINGS.items() if recall.has(symbol)]
    return f"p = {written}, where {listed(meanings)}" if meanings else f"p = {written}"


def _count(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def _data(analysis: Analysis) -> Iterator[str]:
    table, reading = analysis.table, analysis.study.reading
    nouns = ("participant", "item", "condition")
    sizes = listed(_count(len(table.codes(noun)[1]), noun) for noun in nouns)
    kind = "simulated scored" if analysis.study.is_simulated else "scored"
    yield (
        f"We analyzed {len(table.correct):,} {kind} trials ({sizes}) with rbitlab "
        f"{version('rbitlab')}. An item's first exposure was not scored."
    )
    if analysis.study.credit:
        yield f"The data are from {analysis.study.credit}."
    if reading.left_out:
        parts = "; ".join(f"{part.rows:,} ({part.reason})" for part in reading.left_out)
        yield f"Rows left out of the log: {parts}."
    yield from reading.assumptions
    if (tests := analysis.choices.get("tests")) is not None:
        yield f"Only {_chosen(tests)} counted; the others stayed in the items' histories."


def _chosen(tests: object) -> str:
    names = np.atleast_1d(tests).tolist()  # type: ignore[call-overload]
    if not isinstance(names[0], str):
        return "a chosen part of the tests"
    return "each item's last test" if tests == "last" else f"the tests of phase {listed(names)}"


def _feedback(analysis: Analysis) -> Iterator[str]:
    traces, lacking = analysis.table.traces, analysis.setting.no_feedback
    if not traces.exposure.all():
        only_failures = (traces.outcome[~traces.exposure] == 0).all()
        kind = "failed tests" if only_failures else "trials"
        yield f"{(~traces.exposure).sum():,} {kind} did not count as exposures."
    elif "exposure" in analysis.table.frame:
        if "refresh_on_failure" not in analysis.study.reading.options:  # or the reader says so
            yield "By the log, every trial was an exposure, failed tests included."
    elif lacking:
        several = len(analysis.table.codes("condition")[1]) > 1
        where = f" in {listed(map(str, lacking))}" if several else ""
        yield (
            f"The log did not record feedback. As only {np.mean(list(lacking.values())):.0%} of "
            f"failed tests{where} were followed by recall, those were taken not to refresh memory."
        )
    else:
        yield "The log did not record feedback, and we assumed that failed tests refreshed memory."


def _guessing(analysis: Analysis) -> str:
    setting, given = analysis.setting, analysis.choices.get("chance")
    if isinstance(given, str):
        return f"The chance c of a right guess came from the column {given}"
    if isinstance(given, dict):
        chances = listed(f"{chance:.3g} in {label}" for label, chance in given.items())
        return f"The chance c of a right guess was {chances}"
    if setting.chance_se:
        return (
            f"The data showed a floor, so the chance c of a right guess was estimated "
            f"({setting.chance:.2f}, SE {setting.chance_se:.2f})"
        )
    return f"The chance c of a right guess was {given:.3g}" if given else ""


def _random_effects(analysis: Analysis) -> Iterator[str]:
    comparison = analysis.comparison
    fit = comparison.by_condition.fit if comparison else analysis.adequacy.subject.fit
    ways = []
    for factor, units in ((PEOPLE, "participants"), (ITEMS, "items")):
        design = fit.mixed.factors[factor]
        if design.main:
            letters = listed(fit.model[fit.mixed.column_terms[n].name].letter for n in design.main)
            again = ", overall and within a condition" if design.nested and comparison else ""
            ways.append(f"{letters} vary between {units}{again}")
    if not ways:
        yield "It was fitted by maximum likelihood, with Firth's penalty if that had no maximum."
        return
    yield (
        f"We let {', and '.join(ways)}, as normal random effects on an unbounded scale "
        f"({_BAAYEN}). The fit used a Gaussian variational approximation, REML variances, and a "
        "weak prior on the parameters."
    )


def _model(analysis: Analysis) -> Iterator[str]:
    adequacy, model = analysis.adequacy, analysis.model
    yield (
        f"The models {listed(each.model.name for each in adequacy.candidates)} ({_GORI}; "
        f"{_COLLINS}) and a constant were ranked by approximate "
        f"leave-one-{adequacy.held_out_unit}-out log-likelihood."
    )
    how = (
        "our own choice" if adequacy.given else "the simplest within one standard error of the best"
    )
    yield f"We used {model.name} ({model.meaning}), {how}. Its recall is {equation(model)}."
    if guessing := _guessing(analysis):
        yield f"{guessing}, and a correct answer had probability c + (1 - c)·p."
    else:
        yield "We assumed that answers could not be guessed."
    if analysis.comparison:
        own = listed(model[name].letter for name in model.varying)
        yield f"Each condition had its own {own}; any other parameter was shared."
    elif len(analysis.estimates) > 1:
        yield "Each condition was fitted by itself."
    yield from _random_effects(analysis)
    yield from _failures(analysis)


def _failures(analysis: Analysis) -> Iterator[str]:
    comparison, adequacy = analysis.comparison, analysis.adequacy
    if comparison:
        problems = comparison.by_condition.problems
    else:
        problems = [each for fit in analysis.estimates.values() for each in fit.problems]  # type: ignore[attr-defined]
    unsettled = [each.model.name for each in adequacy.candidates if not each.mixed.converged]
    if any(problem.kind == "not converged" for problem in problems):
        unsettled.append(analysis.model.name)
    if unsettled:
        yield f"The fit of {listed(dict.fromkeys(unsettled))} did not converge."
    on_prior = [each.parameter for each in problems if each.kind in ("not identified", "one-sided")]
    if on_prior:
        names = (str(name).replace(": condition=", " in ") for name in on_prior)
        yield f"The data did not determine {listed(dict.fromkeys(names))}."
    yield from (problem for problem in adequacy.problems if problem.kind != "rival left out")


def _as_run(analysis: Analysis, comparison: Comparison) -> Iterator[str]:
    if (unshared := len(analysis.table.tests) - len(comparison.table.tests)) > 0:
        yield f"We left out {_count(unshared, 'test')} that no other condition had."
    adjusted = list(np.atleast_1d(analysis.choices.get("covariates", [])))
    if comparison.second_factor:
        adjusted.append(comparison.second_factor.name)
    if comparison.design.order:
        adjusted.insert(0, "the order of conditions")
    adjusting = f", adjusting for {listed(dict.fromkeys(adjusted))}" if adjusted else ""
    yield (
        "Recall as run was compared in a linear mixed model with participants and items as crossed "
        f"random effects, each also within a condition{adjusting}, by a two-sided t-test at the 5% "
        "level with Satterthwaite's degrees of freedom."
    )
    person = comparison.table.codes("participant")[0]
    is_within = (np.diff(comparison.design.condition) != 0)[np.diff(person) == 0].any()
    if is_within and not comparison.design.order:
        yield "The clock showed no order among a participant's conditions, so none was allowed for."


def _comparison(analysis: Analysis, comparison: Comparison) -> Iterator[str]:
    evidence = [each.evidence for each in comparison.judgements]
    untested: dict[str, list[str]] = {}
    for each in evidence:
        if each.obstacle:
            cause = each.obstacle.split(". ")[0]
            untested.setdefault(cause, []).append(f"{each.first} against {each.second}")
    for cause, pairs in untested.items():
        yield f"We did not test {listed(pairs)}. {cause}."
    evidence = [each for each in evidence if not each.obstacle]
    if not evidence:
        return
    yield from _as_run(analysis, comparison)
    if any(each.same_schedule for each in evidence):
        yield "Where two conditions had the same schedule, that test was also the verdict."
    if names := dict.fromkeys(name for each in evidence for name in each.effects):
        mixing = " These models' results were mixed in equal parts." if len(names) > 1 else ""
        yield (
            f"Where schedules differed, the conditions were compared as shifts of the predictor of "
            f"{listed(names)}, allowing also for misfit by a Gaussian process in delay, "
            f"repetitions and spacing.{mixing}"
        )
    if not all(each.overlap or each.same_schedule for each in evidence):
        yield "Where delays did not overlap, the schedule could not be allowed for."
    if len(evidence) > 1:
        yield "P-values were corrected across pairs by Holm's method, and intervals were not."
    if comparison.design.final and comparison.final_judgements:
        yield f"The {comparison.design.final.name} and the other tests were also compared apart."
    if factor := comparison.second_factor:
        yield f"We also compared the conditions at each level of {factor.name}, and between levels."


def _paragraph(analysis: Analysis) -> Iterator[str]:
    yield from _data(analysis)
    yield from _feedback(analysis)
    yield from _model(analysis)
    if analysis.comparison:
        yield from _comparison(analysis, analysis.comparison)
    if analysis.pooled:
        yield f"For reference, we also pooled each condition's trials as one learner's ({_GORI})."
    if joint := analysis.joint:
        yield (
            f"Separately, {joint.model.name} was fitted to {joint.model.observes}, with "
            "gamma-distributed times."
        )
        if analysis.timing and analysis.timing.covariates:
            yield f"There, condition was a covariate on {listed(analysis.timing.covariates)}."
        if any(problem.kind == "not converged" for problem in joint.problems):
            yield "That fit did not converge."


def methods(analysis: Analysis) -> Section:
    paragraph = " ".join(_paragraph(analysis))
    cited = " ".join(entry for key, entry in _REFERENCES.items() if key in paragraph)
    remark = f"References: {cited} The Python lines below repeat the analysis."
    return Section("Methods", paragraph, remark=remark, code="\n".join(code.lines(analysis)))
