"""The card that reads the data."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache
from html import escape
from typing import Any, NamedTuple

from rbitlab import plots
from rbitlab.errors import InputError
from rbitlab.logs import MAX_BYTES, NeedsOption, Preview, preview
from rbitlab.logs.answers import QUESTIONS, as_options, cause
from rbitlab.logs.study import Study
from rbitlab.report.section import table_html
from rbitlab.report.study import understood
from rbitlab.study.samples import SAMPLES
from rbitlab.widgets.analyzer.card import Card
from rbitlab.widgets.controls import Choice, Control, Text, Upload


class _Read(NamedTuple):
    study: Study | None
    look: Preview | None = None
    error: InputError | None = None


class _DataView(plots.View):
    def html(self, result: _Read) -> str:
        study, look, error = result
        said = tables = ""
        if isinstance(error, NeedsOption):
            said = f'<p class="rb-question"><b>Please answer above.</b> {escape(cause(error))}'
            said += (
                " If a column was misread, change the columns instead."
                * ("columns" in error.options[1:])
                + "</p>"
            )
        elif error:
            said = f'<p class="rb-error">{escape(str(error))}</p>'
        if look:
            columns = study.reading.columns if study else look.columns
            roles = {
                name: f"{name} → {role}" for role, name in columns.items() if name and name != role
            }
            used_first = sorted(look.cells, key=lambda name: name not in columns.values())
            tables = table_html(look.headline(), look.cells[used_first[:40]].rename(columns=roles))
        if study:
            section = understood(study)
            said = f"<p>{escape(section.lead)}</p>"
            said += "".join(f'<p class="rb-note">{escape(note)}</p>' for note in section.cautions)
            tables += "".join(table_html(*each) for each in section.tables.items())
        tables = f'<div class="rb-tables">{tables}</div>'
        return (
            said
            + f"<details open><summary>Check the columns</summary>{tables}</details>" * bool(look)
        )


def _option_controls() -> dict[str, Control]:
    controls: dict[str, Control] = {}
    for name, (text, answers) in QUESTIONS.items():
        control = (
            Text() if callable(answers) else Choice({"Automatic": ""} | {a: a for a in answers})
        )
        controls[name] = replace(control, label=text, group="More about the log", linked=False)
    # No log shows whether failures got feedback, so this one is always asked.
    rule = {"Yes: the answer is shown": "", "No: there is no feedback": "no"}
    return controls | {
        "refresh_on_failure": Choice(rule, label=QUESTIONS["refresh_on_failure"].text, linked=False)
    }


def _column_controls(look: Preview) -> Iterator[tuple[str, Control]]:
    columns = {f"“{name}”": name for name in look.cells}
    for role in look.columns:
        options = {"Automatic": ..., "None": None} | columns
        yield (
            f"column_{role}",
            Choice(options, label=f"Column for {role}", group="Change the columns", linked=False),
        )


class DataCard(Card):
    """Calls `deliver` with each study that it reads, and with None while it has none."""

    def __init__(self, deliver: Callable[[Study | None], None]) -> None:
        self._deliver = deliver
        self._files: list[tuple[str, bytes]] = []
        self._header: list[str] = []
        self._sample = lru_cache(1)(lambda name: Study.simulated(name, SAMPLES[name]))
        upload = Upload(
            label="Your log: CSV, TSV, XLSX or JSON; one file or many", max_mb=MAX_BYTES // 10**6
        )
        sample = Choice(list(SAMPLES), label="Or a simulated sample", when={"files": [[]]})
        super().__init__("data", self._read, _DataView(), files=upload, sample=sample)

    def _read(self, files: list[tuple[str, bytes]], sample: str, **given: Any) -> _Read:
        self._deliver(None)
        if files != self._files:  # Answers about one log must not be applied to the next.
            self._files, self._header = files, []
            self.offer(**dict.fromkeys(given) | (_option_controls() if files else {}))
            given = {}
        read = self._read_files(files, given) if files else _Read(self._sample(sample))
        self._deliver(read.study)
        return read

    def _read_files(self, files: list[tuple[str, bytes]], given: dict[str, Any]) -> _Read:
        look = None
        try:
            options = as_options(given)
            look = preview(files, rows=6, **options)
            if list(look.cells) != self._header:
                self._header, given = list(look.cells), {}
                self.offer(**dict(_column_controls(look)))
            chosen = {role: given.get(f"column_{role}", ...) for role in look.columns}
            columns = {role: name for role, name in chosen.items() if name is not ...}
            return _Read(Study.read(files, columns=columns, **options), look)
        except InputError as error:
            if isinstance(error, NeedsOption):
                self._ask(error)
            return _Read(None, look, error)

    def _ask(self, question: NeedsOption) -> None:
        """Bring the controls that answer it out of their folds."""
        for name in [each for each in question.options if each != "columns"] or [
            f"column_{question.role}"
        ]:
            if (control := self.controls.get(name)) and control.group:
                self.offer(**{name: replace(control, group="", default=self.values[name])})
