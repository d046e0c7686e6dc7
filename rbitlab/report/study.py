"""The study as understood, which opens the page and the report, so that a misread is seen."""

import textwrap
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from html import escape

import numpy as np
import pandas as pd

from rbitlab.logs.phrases import counted, listed
from rbitlab.logs.study import Study
from rbitlab.report.section import Section
from rbitlab.study.design import turns
from rbitlab.study.trials import Table
from rbitlab.text import duration

_MOST_NAMED = 6
_LABEL_WIDTH, _WIDTH = 14, 100


@dataclass(frozen=True, eq=False)
class FactSheet(Section):
    """A section that sets out `facts`, each under a label, straight after its lead."""

    facts: Mapping[str, str] = field(default_factory=dict)

    def facts_html(self) -> str:
        entries = "".join(
            f"<div><dt>{escape(label)}</dt><dd>{escape(fact)}</dd></div>"
            for label, fact in self.facts.items()
        )
        return f'<dl class="rb-facts">{entries}</dl>'

    def html(self, figures: str = "") -> str:
        return super().html(self.facts_html() + figures)

    def text(self) -> str:
        opening, _, rest = super().text().partition("\n\n")
        indent = " " * _LABEL_WIDTH
        facts = (
            textwrap.fill(
                fact, _WIDTH, initial_indent=label.ljust(_LABEL_WIDTH), subsequent_indent=indent
            )
            for label, fact in self.facts.items()
        )
        return f"{opening}\n\n" + "\n".join(facts) + f"\n\n{rest}"


def understood(study: Study) -> FactSheet:
    """Who did what and when, as the reader took it from the log.

    Parameters
    ----------
    study : Study

    Returns
    -------
    FactSheet

    Examples
    --------
    >>> study = Study.read([("p1.csv", b"item,time_s,correct\\ncat,0,\\ncat,60,1")])
    >>> understood(study).facts["Delays"]
    '1 min.'
    """
    reading, table = study.reading, study.table
    facts = {
        "People": _people(study),
        "Conditions": _conditions(table),
        "Design": _design(study),
        "Order": _order(table),
        "Items": _items(table),
        "Tests": _tests(table),
        "Delays": _delays(table),
        "Feedback": _feedback(table),
        "Left out": "; ".join(part.detail() for part in reading.left_out) or "No rows",
        "Assumed": " ".join(reading.assumptions),
    }
    return FactSheet(
        "The study as understood",
        f"{reading.headline()} {study.about}".strip(),
        {"How each column was read": reading.summary().reset_index(names="role")},
        [each.worded(study.wording) for each in reading.remarks if not each.about_design],
        kicker=study.title,
        facts={label: f"{fact.removesuffix('.')}." for label, fact in facts.items() if fact},
    )


def _named(table: Table, role: str) -> str:
    names = [str(name) for name in table.codes(role)[1]]
    return f"{len(names):,}: {listed(names, _MOST_NAMED)}".replace(", …", " and others")


def _people(study: Study) -> str:
    reading = study.reading
    if "participant" in reading.columns or reading.trials["participant"].nunique() > 1:
        return _named(study.table, "participant")
    return (
        "1. No column names the participant, so all trials were taken as one person's. If there "
        "were several people, give each a file, or a name in a column"
    )


def _conditions(table: Table) -> str:
    return _named(table, "condition") if "condition" in table.frame else "None"


def _who_did_what(table: Table) -> pd.DataFrame:
    """One row for each participant in each of their conditions."""
    tests = pd.DataFrame({role: table.codes(role)[0] for role in ("participant", "condition")})
    return tests.drop_duplicates()


def _design(study: Study) -> str:
    cells = _who_did_what(study.table)
    sizes = cells["condition"].value_counts().sort_index()
    if len(sizes) < 2:
        return ""
    each = cells["participant"].value_counts()
    if each.max() == 1:
        groups = ", ".join(f"{size:,}" for size in sizes[:20])
        return f"Between participants, in groups of {groups}"
    kind = "Within participants." if each.min() == len(sizes) else "Partly within participants."
    remarks = [remark for remark in study.reading.remarks if remark.about_design]
    if study.about:  # No option applies to a sample.
        remarks = [replace(remark, remedies=()) for remark in remarks]
    return " ".join([kind, *(remark.worded(study.wording) for remark in remarks)])


def _order(table: Table) -> str:
    cells = _who_did_what(table)
    cells = cells.assign(turn=turns(table)[cells.index])
    cells = cells[cells["participant"].duplicated(keep=False)]
    if cells.empty:
        return ""
    if not cells["turn"].any():
        return "The conditions are interleaved, or each has its own clock"
    opening = cells[cells["turn"] == 0].drop_duplicates("participant", keep=False)
    firsts = opening["condition"].value_counts().sort_index()
    names = table.codes("condition")[1]
    if len(firsts) == 1 and len(opening) == cells["participant"].nunique():
        return f"Everyone began with {str(names[firsts.index[0]])!r}: it is not counterbalanced"
    shares = (f"{count:,} began with {str(names[code])!r}" for code, count in firsts.items())
    return ", ".join(shares) or "Some conditions are interleaved, and others follow them"


def _items(table: Table) -> str:
    roles = ("participant", "condition", "item")
    traces = pd.DataFrame({role: table.codes(role)[0] for role in roles}).drop_duplicates()
    usual = traces.groupby(["participant", "condition"]).size().median()
    each = " in each condition" if "condition" in table.frame else ""
    untested = table.frame["item"].nunique() - len(table.codes("item")[1])
    others = f" {untested:,} more had no test." if untested else ""
    return f"{_named(table, 'item')}.{others} A person is typically tested on {usual:,.0f}{each}"


def _tests(table: Table) -> str:
    by_trace = np.unique(table.traces.trace[table.tests], return_counts=True)[1]
    others = len(table.frame) - len(table.correct)
    return (
        f"{len(table.correct):,}, typically {np.median(by_trace):.0f} of each item, and "
        f"{table.correct.mean():.0%} were recalled. There are also {counted(others, 'study trial')}"
    )


def _delays(table: Table) -> str:
    delay = table.history.feature("dt")
    codes, names = table.codes("condition")
    if len(names) == 1 or len(names) > _MOST_NAMED:
        return _typical(delay).capitalize()
    return "; ".join(
        f"{str(name)!r}: {_typical(delay[codes == code])}" for code, name in enumerate(names)
    )


def _typical(delays: np.ndarray) -> str:
    shortest, median, longest = map(duration, np.quantile(delays, [0, 0.5, 1]))
    return median if shortest == longest else f"median {median}, from {shortest} to {longest}"


def _feedback(table: Table) -> str:
    if "exposure" not in table.frame:
        return "Not stated in the log"
    failures = table.frame["exposure"][table.frame["correct"] == 0].astype(bool)
    if failures.all():
        return "A failed test showed the answer, and counts as an exposure"
    if not failures.any():
        return "A failed test did not show the answer, and is no exposure"
    return f"{failures.sum():,} of {len(failures):,} failed tests showed the answer"
