"""The card that reads the data, and shows the study as understood."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from html import escape
from typing import Any, NamedTuple

from rbitlab import plots
from rbitlab.errors import InputError
from rbitlab.logs import MAX_BYTES, NeedsOption, Preview, preview
from rbitlab.logs.study import Study
from rbitlab.report.section import table_html
from rbitlab.report.study import FactSheet, understood
from rbitlab.study.samples import SAMPLES
from rbitlab.text import Paragraph
from rbitlab.widgets.analyzer import questions
from rbitlab.widgets.analyzer.card import Card
from rbitlab.widgets.controls import Choice, Upload

_MOST_COLUMNS = 40


class _Read(NamedTuple):
    """A study and its facts, or the error that stands in their way. `look` is the raw log."""

    study: Study | None = None
    sheet: FactSheet | None = None
    look: Preview | None = None
    error: InputError | None = None


class _DataView(plots.View):
    def __init__(self) -> None:
        self.design = plots.Design()
        self.figures = self.design.plots

    def draw(self, result: _Read) -> None:
        if result.study:
            self.design.draw(result.study)

    def html(self, result: _Read) -> str:
        parts = []
        if isinstance(result.error, NeedsOption):
            parts.append(_question_html(result.error))
        elif result.error:
            parts.append(Paragraph(str(result.error), "rb-error").html())
        if sheet := result.sheet:
            parts.append(f"<h2>{sheet.title}</h2>{Paragraph(sheet.lead).html()}")
            parts += [Paragraph(caution, "rb-note").html() for caution in sheet.cautions]
            parts.append(sheet.facts_html())
        if result.look:
            parts.append(_columns_html(result, result.look))
        return "".join(parts)


def _question_html(question: NeedsOption) -> str:
    cause, *remedies = question.sentences(questions.on_the_page)
    listed = "".join(f"<li>{escape(remedy)}</li>" for remedy in remedies)
    return (
        f'<div class="rb-question" role="status"><p><b>Please answer above.</b> {escape(cause)}</p>'
        f"<ul>{listed}</ul></div>"
    )


def _columns_html(result: _Read, look: Preview) -> str:
    """The first rows, with the columns in use first. It is open while there is a question."""
    columns = result.study.reading.columns if result.study else look.columns
    roles = {name: f"{name} → {role}" for role, name in columns.items() if name and name != role}
    used_first = sorted(look.cells, key=lambda name: name not in columns.values())
    shown = {look.headline(): look.cells[used_first[:_MOST_COLUMNS]].rename(columns=roles)}
    if result.sheet:
        shown |= result.sheet.tables
    tables = "".join(table_html(caption, table) for caption, table in shown.items())
    return (
        f'<details class="rb-below"{"" if result.study else " open"}>'
        f'<summary>Check the columns</summary><div class="rb-tables">{tables}</div></details>'
    )


class DataCard(Card):
    """Calls `deliver` with each study that it reads, and with None while it has none."""

    def __init__(self, deliver: Callable[[Study | None], None]) -> None:
        self._deliver = deliver
        self._files: list[tuple[str, bytes]] = []
        self._header: list[str] = []
        self._sample = lru_cache(1)(Study.sample)
        upload = Upload(
            label="Your log: CSV, TSV, XLSX or JSON; one file or many", max_mb=MAX_BYTES // 10**6
        )
        sample = Choice(list(SAMPLES), label="Or a sample, simulated or real", when={"files": [[]]})
        super().__init__("data", self._read, _DataView(), files=upload, sample=sample)

    def _read(self, files: list[tuple[str, bytes]], sample: str, **values: Any) -> _Read:
        self._deliver(None)
        if files != self._files:  # Answers about one log must not be applied to the next.
            self._files = files
            self._header = []
            self.offer(**dict.fromkeys(values) | (questions.option_controls() if files else {}))
            values = {}
        if files:
            read = self._read_files(files, values)
        else:
            read = _Read(self._sample(sample), understood(self._sample(sample)))
        self._deliver(read.study)
        return read

    def _read_files(self, files: list[tuple[str, bytes]], values: dict[str, Any]) -> _Read:
        look = None
        try:
            options = questions.chosen_options(values)
            look = preview(files, **options)
            if list(look.cells) != self._header:
                self._header = list(look.cells)
                self.offer(**questions.column_controls(look))
            elif columns := questions.chosen_columns(values, look):
                options["columns"] = columns
            study = replace(Study.read(files, **options), wording=questions.on_the_page)
            return _Read(study, understood(study), look)
        except InputError as error:
            if isinstance(error, NeedsOption):
                self._unfold(error)
            return _Read(look=look, error=error)

    def _unfold(self, question: NeedsOption) -> None:
        """Bring the controls that answer it out of their folds."""
        for name in (name for each in question.remedies for name in questions.controls_for(each)):
            if (control := self.controls.get(name)) and control.group:
                self.offer(**{name: replace(control, group="", default=self.values[name])})
