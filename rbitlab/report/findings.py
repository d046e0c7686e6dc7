"""The sections of a report on the model: its parameters, and the checks of it."""

from collections.abc import Mapping

import pandas as pd

from rbitlab.inference.analysis import Analysis, problems_of
from rbitlab.inference.comparison.verdict import CANNOT_TELL
from rbitlab.inference.results import Estimates, Fit
from rbitlab.memory.param import Param
from rbitlab.report.intervals import intervals
from rbitlab.report.section import Section
from rbitlab.text import listed

_MOST_COLUMNS = 3


def _unknown(estimates: Estimates) -> list[str | None]:
    """The parameters for which a number would mislead."""
    problems = estimates.problems if isinstance(estimates, Fit) else ()
    return [
        *estimates.held,
        *(each.parameter for each in problems if each.kind == "not identified"),
    ]


def _parameter_table(estimates: Mapping[str, Estimates], style: str = "") -> pd.DataFrame:
    """A column for each condition, or a row if there are many."""
    model = next(iter(estimates.values())).model
    columns = {}
    for label, part in estimates.items():
        rows = part.summary(scale="display")
        cells = pd.Series(intervals(rows, style), rows.index)
        columns[label] = cells.mask(cells.index.isin(_unknown(part)), "not identified")[model.names]
    table = pd.DataFrame(columns)
    table.index = pd.Index([f"{param.label}, {param.meaning}" for param in model.params])
    if len(columns) > _MOST_COLUMNS:
        return table.T.rename_axis("condition").reset_index(allow_duplicates=True)
    return table.rename_axis("parameter").reset_index(allow_duplicates=True)


def _on_fitting_scale(param: Param) -> str:
    is_displayed_so = param.rescale(0.5, "display")[0] == 0.5
    return param.label if is_displayed_so else f"{param.letter} (on its log scale)"


def _spreads(estimates: Estimates) -> list[str]:
    sentences = []
    for units, spread in (("Participants", estimates.spread), ("Items", estimates.item_spread)):
        if spread:
            sizes = (
                f"{sd:.2g} in {_on_fitting_scale(estimates.model[n])}" for n, sd in spread.items()
            )
            sentences.append(f"{units} differ with an SD of {listed(sizes)}.")
    return sentences


def parameters(analysis: Analysis) -> Section:
    model, comparison = analysis.model, analysis.comparison
    first = next(iter(analysis.estimates.values()))
    whose = "are the median participant's" if first.population else "are one learner's"
    if first.item_population:
        whose += ", for the median item"
    lead = [
        f"The model is {model.name}: {model.meaning}. These estimates {whose}.",
        *_spreads(first),
    ]
    tables = {"Estimates, with 95% intervals": _parameter_table(analysis.estimates)}
    note = "An ellipse shows how well the parameters are known, if the model is right."
    cautions = analysis.problems
    if comparison:
        note += " The verdict does not rest on whether the ellipses overlap."
        if (comparison.pairs["verdict"] == CANNOT_TELL).any():
            cautions.append(
                "Where the verdict is “cannot tell”, a gap here may not be a gap in memory."
            )
        elif len(comparison.conditions) == 2:
            held = {model[name].label for part in analysis.estimates.values() for name in part.held}
            effects = comparison.effects.drop(index=list(held), level="parameter", errors="ignore")
            rows = {
                "parameter": effects.index.get_level_values("parameter"),
                "difference": intervals(effects),
            }
            tables[" minus ".join(comparison.conditions)] = pd.DataFrame(rows)
    if first.spread:
        note += (
            " Each participant's dot is shrunk towards the rest, as far as their own trials "
            "leave doubt."
        )
    title = "Parameters and participants"
    return Section(title, " ".join(lead), tables, cautions, figure_note=note)


def pooled(analysis: Analysis) -> Section | None:
    if not (fits := analysis.pooled):
        return None
    lead = (
        f"As in Gori et al. (2024), {analysis.model.name} is fitted to each condition as if to "
        "one learner."
    )
    cautions = problems_of(fits)
    if len(analysis.table.codes("participant")[1]) > 1:
        cautions.insert(
            0,
            "Pooling ignores that people differ, so these intervals are too narrow. "
            "Do not compare conditions by them.",
        )
    totals = [(label, f"{fit.loglik:,.3f}", f"{fit.n:,}") for label, fit in fits.items()]
    columns = ["condition", "log-likelihood", "scored trials"]
    tables = {
        "Pooled estimates, with 95% intervals": _parameter_table(fits, ".4f"),
        "Pooled fit": pd.DataFrame(totals, columns=columns),
    }
    return Section("The pooled fit", lead, tables, cautions, kicker="For reference only")


def check(analysis: Analysis) -> Section:
    adequacy = analysis.adequacy
    rivals = adequacy.summary()
    behind = [f"{gap:z,.1f} ({se:,.1f})" for gap, se in rivals[["behind", "se"]].to_numpy()]
    rows = {
        "model": rivals.index,
        "log-loss": [f"{loss:.4f}" for loss in rivals["log_loss"]],
        "behind the leader (SE)": behind,
        "standing": list(rivals["standing"]),
    }
    note = (
        f"Trials are binned by what {analysis.model.name} predicts for the median participant and "
        "item. Under a good model, most of the bars cross the diagonal. The constant ignores delay "
        "and repetition."
    )
    remark = (
        "A model is ruled out when it is more than two standard errors behind the leader. The "
        "best is the simplest within one. A standard error counts as at least 2."
    )
    tables = {"Rivals, by held-out log-likelihood": pd.DataFrame(rows)}
    lead = adequacy.headline()
    return Section("Model check", lead, tables, adequacy.problems, remark, figure_note=note)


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
        first = min(analysis.estimates)
        remark += f" The estimates are for {first}; the other conditions have their own."
    cautions = [*problems_of({"joint": joint}), *joint.times.notes()]
    return Section("Response times", lead, tables, cautions, remark)
