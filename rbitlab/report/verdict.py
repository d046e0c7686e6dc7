"""The sections of a report that compare the conditions."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from rbitlab.inference.analysis import Analysis
from rbitlab.inference.comparison import sentences
from rbitlab.inference.comparison.result import Comparison
from rbitlab.inference.comparison.verdict import CANNOT_TELL, DIFFER, NO_EVIDENCE, Answer, Judgement
from rbitlab.inference.rates import recall_rates
from rbitlab.report.intervals import interval, intervals
from rbitlab.report.section import Section
from rbitlab.text import p_value

_MOST_EXPLAINED = 5


def _points(value: float, low: float, high: float) -> str:
    return interval(100 * value, 100 * low, 100 * high, ".1f")


def _cells(answer: Answer, tested: bool) -> tuple[str, str]:
    """The gap, and the verdict with its p-value."""
    if not tested:
        return "not tested", answer.verdict
    if answer.verdict == CANNOT_TELL:
        return f"from {100 * answer.low:.0f} to {100 * answer.high:.0f}", answer.verdict
    return _points(*answer[:3]), f"{answer.verdict}, {p_value(answer.p_value)}"


def _both_answers(as_run: Answer, adjusted: Answer, observed: bool, tested: bool) -> dict[str, str]:
    gap, differs = _cells(as_run, observed)
    share, verdict = _cells(adjusted, tested)
    return {
        "as run": gap,
        "verdict as run": differs,
        "schedule allowed for": share,
        "verdict": verdict,
    }


def _reversed(answer: Answer) -> Answer:
    return answer._replace(advantage=-answer.advantage, low=-answer.high, high=-answer.low)


def _pairs(judgements: Sequence[Judgement], overall: Sequence[Judgement]) -> pd.DataFrame:
    """Each pair starts with the one that leads `overall` as run, as in the text and the figure."""
    rows = []
    for each, whole in zip(judgements, overall, strict=True):
        names, answers = [each.evidence.first, each.evidence.second], [each.as_run, each.adjusted]
        if whole.as_run.advantage < 0:
            names, answers = names[::-1], list(map(_reversed, answers))
        cells = _both_answers(answers[0], answers[1], not each.evidence.obstacle, each.tested)
        rows.append({"pair": " minus ".join(names), **cells})
    return pd.DataFrame(rows)


def _rates(analysis: Analysis) -> pd.DataFrame:
    comparison = analysis.comparison
    rates = recall_rates(comparison.table if comparison else analysis.table, by_block=False)
    rows = rates[["participants"]].reset_index()
    several = rates["participants"].to_numpy() > 1
    alone = [f"{rate:.1%}" for rate in rates["recall"]]
    rows["recall rate"] = np.where(several, intervals(rates, ".1%"), alone)
    if comparison:
        predicted = comparison.summary()[["predicted", "low", "high"]]
        if (known := predicted["high"] - predicted["low"] < 1).any():
            cells = np.where(known, intervals(predicted, ".1%"), "unknown")
            rows["predicted on one schedule"] = cells
    return rows


def _title(comparison: Comparison) -> str:
    if comparison.leader_changes:
        return "The leader changes"
    differing = (comparison.pairs["verdict"] == DIFFER).sum()
    if differing and len(comparison.pairs) > 1:
        return f"A difference in {differing} of {len(comparison.pairs)} pairs"
    if differing:
        return "The conditions differ"
    if (comparison.as_run["verdict"] == DIFFER).any():
        return "Recall differed, but the schedule may be why"
    return "Cannot tell" if comparison.verdict == CANNOT_TELL else "No evidence of a difference"


def _cautions(analysis: Analysis) -> list[str]:
    cautions: list[str] = [*analysis.setting.assumptions, *analysis.adequacy.problems]
    comparison = analysis.comparison
    if comparison and analysis.adequacy.given:
        used = {name for each in comparison.judgements for name in each.evidence.effects}
        if used == {analysis.model.name}:
            cautions.append(
                f"The schedules differ, and this verdict takes {analysis.model.name} on trust. "
                "When the model is chosen by fit, every plausible one has its say."
            )
    return cautions


def _without_verdict(analysis: Analysis) -> Section:
    rows = _rates(analysis)
    why = "one condition, so nothing to compare"
    if len(rows) > 1:
        why = "one participant, who cannot show how people vary"
    lead = (
        f"There is {why}. The {analysis.model.name} model was fitted to "
        f"{len(analysis.table.correct):,} scored trials, and checked."
    )
    tables = {"Recall, with 95% intervals": rows}
    kicker = analysis.study.title
    return Section("A fit, without a verdict", lead, tables, _cautions(analysis), kicker=kicker)


def verdict(analysis: Analysis) -> Section:
    comparison = analysis.comparison
    if not comparison:
        return _without_verdict(analysis)
    overall = comparison.judgements
    tables = {"Gaps in points of recall, with 95% intervals": _pairs(overall, overall)}
    if comparison.design.final and comparison.final_judgements:
        caption = f"The {comparison.design.final.name} alone"
        tables[caption] = _pairs(comparison.final_judgements, overall)
    every_test = len(comparison.table.tests) == len(analysis.table.tests)
    caption = "Recall" if every_test else "Recall on the tests that the conditions share"
    tables[f"{caption}, with 95% intervals"] = _rates(analysis)

    remarks = [
        "“As run” compares recall rates, which depend on the schedule as well as on the technique. "
        "It allows for who met which items and in what order, so it need not equal the plain "
        "difference. “Schedule allowed for” is the gap that would remain on one common schedule."
    ]
    if sum(not each.evidence.obstacle for each in overall) > 1:
        remarks.append(
            "The p-values and verdicts are corrected for the number of pairs and the intervals are "
            "not, so an interval may exclude zero where there is no evidence."
        )
    if comparison.verdict == NO_EVIDENCE:
        remarks.append(
            "No evidence is not proof of a tie: any gap within the interval remains possible."
        )
    undecided = [
        sentences.why_not(each)
        for each in comparison.judgements
        if each.adjusted.verdict == CANNOT_TELL and each is not comparison.deciding
    ]
    cautions = [*_cautions(analysis), *undecided[:_MOST_EXPLAINED]]
    lead = comparison.reason
    if len(comparison.judgements) > 1:
        lead += " The other pairs are in the table."
    kicker = analysis.study.title
    return Section(_title(comparison), lead, tables, cautions, " ".join(remarks), kicker=kicker)


def second_factor(analysis: Analysis) -> Section | None:
    comparison = analysis.comparison
    if not comparison or not (factor := comparison.second_factor):
        return None
    levels = {
        level: _pairs(each, comparison.judgements) for level, each in comparison.by_level.items()
    }
    by_level = pd.concat(levels, names=["level"]).reset_index("level")
    rows = []
    for each in comparison.interactions:
        first, second = (comparison.conditions[code] for code in each.pair)
        one, other = (factor.levels[code] for code in each.strata)
        answers = [each.as_run, each.adjusted]
        if comparison.judgements[comparison.design.pairs.index(each.pair)].as_run.advantage < 0:
            first, second, answers = second, first, list(map(_reversed, answers))
        tested = [not np.isnan(answer.advantage) for answer in answers]
        names = {"levels": f"{one} minus {other}", "pair": f"{first} minus {second}"}
        rows.append(names | _both_answers(answers[0], answers[1], *tested))
    tables = {
        "Gaps at each level, in points of recall": by_level,
        "The interaction: how the gaps change between levels": pd.DataFrame(rows),
    }
    return Section(f"The second factor: {factor.name}", comparison.interaction_reason, tables)
