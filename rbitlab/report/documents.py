"""Whole reports, and the table of estimates."""

from collections.abc import Callable, Iterator
from html import escape
from pathlib import Path

import pandas as pd

from rbitlab import plots
from rbitlab.inference.analysis import Analysis
from rbitlab.report import findings
from rbitlab.report.methods import methods
from rbitlab.report.section import Section
from rbitlab.report.study import understood

# Each section, and the name of its view: a text report does not load Bokeh.
PARTS: dict[Callable[[Analysis], Section | None], str] = {
    findings.verdict: "Recall",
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
    joint = {min(analysis.estimates): analysis.joint} if analysis.joint else {}
    tables = []
    for kind, fits in {
        "main": analysis.estimates,
        "pooled": analysis.pooled,
        "with response times": joint,
    }.items():
        for label, part in fits.items():
            rows = [part.summary().drop(columns="se", index=list(part.held)).reset_index()]
            if part.population and kind == "main":
                people = part.population.table(part.model).reset_index()
                rows.append(people.melt("participant", var_name="parameter", value_name="estimate"))
            tables.append(pd.concat(rows).assign(fit=kind, model=part.model.name, condition=label))
    columns = ["fit", "model", "condition", "participant", "parameter", "estimate", "low", "high"]
    return pd.concat(tables, ignore_index=True).reindex(columns=columns)
