"""What an analysis found, section by section."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from rbitlab.inference.analysis import Analysis, problems_of, was_tested
from rbitlab.inference.comparison.result import Comparison
from rbitlab.inference.comparison.verdict import CANNOT_TELL, DIFFER, NO_EVIDENCE
from rbitlab.inference.rates import recall_rates
from rbitlab.inference.results import Estimates
from rbitlab.report.section import Section
from rbitlab.text import p_value

_TITLES = {
    DIFFER: "The conditions differ",
    NO_EVIDENCE: "No evidence of a difference",
    CANNOT_TELL: "Cannot tell",
}


def _interval(x: float, low: float, high: float, style: str = "") -> str:
    """Unless a `style` is given, with as many decimals as the interval's width can bear."""
    if not style:
        decimals = 1 - np.floor(np.log10(np.clip(min(x - low, high - x), 1e-4, 10)))
        style = f".{decimals:.0f}f" if np.abs([low, high]).max() < 1e6 else ".3g"
    return f"{x:{style}} ({low:{style}} to {high:{style}})"


def _intervals(rows: pd.DataFrame, style: str = "") -> list[str]:
    return [_interval(x, low, high, style) for x, low, high in rows.to_numpy()]


def _pairs(comparison: Comparison) -> pd.DataFrame:
    rows = []
    for each in comparison.judgements:
        lead = _interval(*(100 * np.array(each.advantage)), ".1f")  # type: ignore[call-arg]
        p = p_value(each.p_value).removeprefix("p ").removeprefix("= ")
        untested = (
            "too few participants or items" if each.comparable else "delays do not overlap",
            "",
        )
        rows.append(
            (each.first, each.second, *((lead, p) if was_tested(each) else untested), each.verdict)
        )
    return pd.DataFrame(
        rows, columns=["first", "second", "first's lead, in points", "corrected p", "verdict"]
    )


def verdict(analysis: Analysis) -> Section:
    comparison, name = analysis.comparison, analysis.model.name
    rates = recall_rates(analysis.table, by_block=False)
    rows = rates[["participants"]].reset_index()
    rows["recall rate"] = [
        interval if people > 1 else interval.split()[0]
        for interval, people in zip(
            _intervals(rates.iloc[:, :3], ".1%"), rates["participants"], strict=True
        )
    ]
    tables, kicker = {"Recall, with 95% intervals": rows}, analysis.study.title
    cautions: list[str] = list(analysis.adequacy.problems)
    if not comparison:
        why = (
            "one condition, so nothing to compare"
            if len(rows) == 1
            else "one participant, who cannot show how people vary"
        )
        lead = (
            f"There is {why}. The {name} model was fitted to {len(analysis.table.correct):,} "
            "scored trials, and checked."
        )
        return Section("A fit, without a verdict", lead, tables, cautions, kicker=kicker)
    rows["predicted on one schedule"] = [
        "unknown" if high - low == 1 else _interval(x, low, high, ".1%")
        for x, low, high in comparison.summary()[["predicted", "low", "high"]].to_numpy()
    ]
    title, lead = _TITLES[comparison.verdict], comparison.reason
    cautions += [problem for problem in comparison.problems if problem.kind == "not converged"]
    if len(rows) > 2:
        lead += " The other pairs are in the table."
        tables["Each pair, on one schedule"] = _pairs(comparison)
        if (differing := (comparison.pairs["verdict"] == DIFFER).sum()) > 0:
            title = f"A difference in {differing} of {len(comparison.pairs)} pairs"
    if analysis.adequacy.given and not all(each.same_schedule for each in comparison.judgements):
        cautions.append(
            f"The schedules differ, and this verdict takes {name} on trust. When the model is chosen by fit, "
            "a difference must hold under every plausible one."
        )
    remark = (
        "Recall rates depend on the schedule as well as on memory. The predictions put each condition's "
        f"median participant through the same trials, the whole study's, under the {name} model."
    )
    if comparison.verdict == NO_EVIDENCE:
        remark += (
            " No evidence is not proof of a tie: any gap within the interval remains possible."
        )
    return Section(title, lead, tables, cautions, remark, kicker=kicker)


def _parameter_table(estimates: Mapping[str, Estimates], style: str = "") -> pd.DataFrame:
    """A column for each condition, or a row if there are many."""
    columns = {}
    for label, part in estimates.items():
        rows = part.summary(scale="display")
        cells = pd.Series(_intervals(rows.iloc[:, :3], style), rows.index)
        columns[label] = cells.mask(cells.index.isin(part.held), "not identified")[part.model.names]
    table = pd.DataFrame(columns).set_axis(
        pd.Index([f"{p.label}, {p.meaning}" for p in part.model.params])
    )
    table = (
        table.rename_axis("parameter") if len(columns) <= 3 else table.T.rename_axis("condition")
    )
    return table.reset_index(allow_duplicates=True)


def _fitting_scale(estimates: Estimates, name: str) -> str:
    param = estimates.model[name]
    plain = param.rescale(0.5, "display")[0] == 0.5
    return param.label if plain else f"{param.letter} (on its log scale)"


def parameters(analysis: Analysis) -> Section:
    model, comparison, first = (
        analysis.model,
        analysis.comparison,
        next(iter(analysis.estimates.values())),
    )
    whose = (
        "are the median participant's" if first.population else "treat all trials as one learner's"
    )
    lead = f"The model is {model.name}: {model.meaning}. These estimates {whose}."
    if first.spread:
        spread = " and ".join(
            f"{sd:.2g} in {_fitting_scale(first, name)}" for name, sd in first.spread.items()
        )
        lead += f" Participants differ with an SD of {spread}."
    tables = {"Estimates, with 95% intervals": _parameter_table(analysis.estimates)}
    if comparison and len(comparison.conditions) == 2 and comparison.verdict != CANNOT_TELL:
        effects = comparison.effects
        rows = {
            "parameter": effects.index.get_level_values("parameter"),
            "difference": _intervals(effects),
        }
        tables[" minus ".join(comparison.conditions)] = pd.DataFrame(rows)
    note, cautions = (
        "An ellipse shows how well the parameters are known, if the model is right.",
        analysis.problems,
    )
    if comparison:
        note += " The verdict does not rest on whether the ellipses overlap."
        if any(each.verdict == CANNOT_TELL for each in comparison.judgements):
            cautions.append(
                "Where the verdict is “cannot tell”, a gap here may not be a gap in memory."
            )
    if first.spread:
        note += " Each participant's dot is shrunk towards the rest, as far as their own trials leave doubt."
    return Section("Parameters and participants", lead, tables, cautions, figure_note=note)


def pooled(analysis: Analysis) -> Section | None:
    if not (fits := analysis.pooled):
        return None
    lead = f"As in Gori et al. (2024), {analysis.model.name} is fitted to each condition as if to one learner."
    cautions = problems_of(fits)
    if len(analysis.table.codes("participant")[1]) > 1:
        cautions.insert(
            0,
            "Pooling ignores that people differ, so these intervals are too narrow. Do not compare conditions by them.",
        )
    totals = [(label, f"{fit.loglik:,.3f}", f"{fit.n:,}") for label, fit in fits.items()]
    tables = {
        "Pooled estimates, with 95% intervals": _parameter_table(fits, ".4f"),
        "Pooled fit": pd.DataFrame(
            totals, columns=["condition", "log-likelihood", "scored trials"]
        ),
    }
    return Section("The pooled fit", lead, tables, cautions, kicker="For reference only")


def check(analysis: Analysis) -> Section:
    adequacy, rivals = analysis.adequacy, analysis.adequacy.summary()
    rows = {
        "model": rivals.index,
        "log-loss": [f"{loss:.4f}" for loss in rivals["log_loss"]],
        "behind the leader (SE)": [
            f"{gap:,.1f} ({se:,.1f})" for gap, se in rivals[["behind", "se"]].to_numpy()
        ],
        "standing": list(rivals["standing"]),
    }
    note = (
        f"Trials are binned by what {analysis.model.name} predicts for them. Under a good model, most "
        "of the bars cross the diagonal. The constant ignores delay and repetition."
    )
    tables = {"Rivals, by held-out log-likelihood": pd.DataFrame(rows)}
    return Section("Model check", adequacy.headline(), tables, adequacy.problems, figure_note=note)


def times(analysis: Analysis) -> Section | None:
    if not analysis.timing:
        return None
    joint = analysis.joint
    if not joint or not joint.times:
        return Section("Response times", f"They could not be fitted. {analysis.timing.outcome()}")
    lead = f"The model is {joint.model.name}. {joint.times.headline()}"
    tables = {"Estimates, with 95% intervals": _parameter_table({"estimate": joint})}
    remark = "This fit plays no part in the findings above."
    if analysis.timing.covariates:
        remark += f" The estimates are for {min(analysis.estimates)}; the other conditions have their own."
    return Section("Response times", lead, tables, [*joint.problems, *joint.times.notes()], remark)
