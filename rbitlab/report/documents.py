"""Whole reports, and the table of estimates."""

from collections.abc import Callable, Iterator, Mapping
from html import escape
from pathlib import Path

import pandas as pd

from rbitlab import plots
from rbitlab.inference.analysis import Analysis
from rbitlab.inference.results import Estimates
from rbitlab.report import findings, verdict
from rbitlab.report.methods import methods
from rbitlab.report.section import Section
from rbitlab.report.study import understood

# Each section, and the name of its view: a text report does not load Bokeh.
PARTS: dict[Callable[[Analysis], Section | None], str] = {
    verdict.verdict: "Recall",
    verdict.second_factor: "View",
    findings.parameters: "Parameters",
    findings.pooled: "PooledEllipses",
    findings.check: "ModelCheck",
    findings.times: "TimesCheck",
    methods: "View",
}
_HERE = Path(__file__).parent
STYLE = (_HERE / "sections.css").read_text(encoding="utf-8")


def text_parts(analysis: Analysis) -> Iterator[str]:
    """One by one, so that the verdict can be read while the response times are being fitted."""
    yield f"{analysis.study.title}\n\n\n{understood(analysis.study).text()}"
    yield from (f"\n\n{section.text()}" for write in PARTS if (section := write(analysis)))


def as_text(analysis: Analysis) -> str:
    return "\n".join(text_parts(analysis))


def as_html(analysis: Analysis) -> str:
    """One file, figures and all, that needs no network."""
    from bokeh.embed import components
    from bokeh.util.paths import static_path

    sections: dict[Section, plots.View] = {}
    sections[understood(analysis.study)] = plots.Design().update(analysis.study)
    for write, view in PARTS.items():
        if section := write(analysis):
            sections[section] = getattr(plots, view)().update(analysis)
    drawn = [[plot for plot in view.plots if plot.marks] for view in sections.values()]
    script, holders = components([plot.figure for each in drawn for plot in each])
    holder = iter(holders)
    parts = []
    for section, own in zip(sections, drawn, strict=True):
        figures = (
            f'<div role="img" aria-label="{escape(plot.title)}">{next(holder)}</div>'
            for plot in own
        )
        parts.append(section.html(f'<div class="rb-figures">{"".join(figures)}</div>'))
    return (
        (_HERE / "page.html")
        .read_text(encoding="utf-8")
        .format(
            title=escape(analysis.study.title),
            style=STYLE,
            sections="".join(f"<section>{part}</section>" for part in parts),
            bokeh=(static_path() / "js" / "bokeh.min.js").read_text(encoding="utf-8"),
            figures=script,
        )
    )


def estimates(analysis: Analysis) -> pd.DataFrame:
    """Every estimate on its natural scale, one a row. `fit` says which fit it is from."""
    fits: dict[str, Mapping[str, Estimates]] = {
        "main": analysis.estimates,
        "pooled": analysis.pooled,
    }
    if analysis.joint:
        fits["with response times"] = {min(analysis.estimates): analysis.joint}
    tables = []
    for kind, by_condition in fits.items():
        for label, part in by_condition.items():
            rows = [part.summary().drop(columns="se", index=list(part.held)).reset_index()]
            for population in (part.population, part.item_population):
                if population and kind == "main":
                    each = population.table(part.model).reset_index()
                    rows.append(each.melt(population.unit, None, "parameter", "estimate"))
            tables.append(pd.concat(rows).assign(fit=kind, model=part.model.name, condition=label))
    columns = ["fit", "model", "condition", "participant", "parameter", "estimate", "low", "high"]
    return pd.concat(tables, ignore_index=True).reindex(columns=[*columns, "item"])
