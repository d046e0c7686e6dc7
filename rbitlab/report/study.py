"""The study as understood, which opens the page and the report."""

from rbitlab.logs.study import Study
from rbitlab.report.section import Section


def understood(study: Study) -> Section:
    reading = study.reading
    how = {"How each column was read": reading.summary().reset_index(names="role")}
    lead = f"{reading.headline()} {study.about}".strip()
    return Section("The study as understood", lead, how, reading.notes(), kicker=study.title)
