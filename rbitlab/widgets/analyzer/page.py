"""The page Analyze your study: a card that reads the data, then a card for each section of the report."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache
from html import escape
from pathlib import Path
from typing import Any, NamedTuple

from ipywidgets import VBox

from rbitlab import plots, report
from rbitlab.aliases import Progress
from rbitlab.errors import InputError
from rbitlab.inference.analysis import Analysis, Study, analyze
from rbitlab.logs import MAX_BYTES, NeedsOption, Preview, preview
from rbitlab.logs.answers import QUESTIONS, as_options, cause
from rbitlab.memory.catalog import CATALOG
from rbitlab.report.documents import PARTS, STYLE
from rbitlab.report.findings import data
from rbitlab.report.section import Section, table_html
from rbitlab.study.samples import SAMPLES
from rbitlab.study.writing import to_csv
from rbitlab.widgets.base import Widget
from rbitlab.widgets.controls import Choice, Control, Text, Toggle, Upload
from rbitlab.widgets.explorer import Explorer

_MODELS = {"Chosen by fit": None} | {model.name: model for model in CATALOG}
_DOWNLOADS: dict[str, Callable[[Analysis], str | bytes]] = {
    "report.html": report.as_html,
    "estimates.csv": lambda analysis: to_csv(report.estimates(analysis)).encode("utf-8-sig"),
    "trials.csv": lambda analysis: to_csv(analysis.study.reading.trials).encode("utf-8-sig"),
}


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
            section = data(study)
            said = f"<p>{escape(section.lead)}</p>"
            said += "".join(f'<p class="rb-note">{escape(note)}</p>' for note in section.cautions)
            tables += "".join(table_html(*each) for each in section.tables.items())
        tables = f'<div class="rb-tables">{tables}</div>'
        return (
            said
            + f"<details open><summary>Check the columns</summary>{tables}</details>" * bool(look)
        )


class _SectionView(plots.View):
    def __init__(self, write: Callable[[Analysis], Section | None]) -> None:
        self.write, self.view = write, getattr(plots, PARTS[write])()
        self.figures = self.view.plots

    def draw(self, result: Analysis) -> None:
        for axis in (axis for plot in self.figures for axis in (plot.x, plot.y)):
            axis.forget_limits()  # Those that suited other data, or another model, are of no use.
        self.view.draw(result)

    def html(self, result: Analysis) -> str:
        section = self.write(result)
        return section.html() if section else ""


class _Card(Explorer):
    _css = str(Widget._css) + STYLE + Path(__file__).with_suffix(".css").read_text(encoding="utf-8")

    def __init__(
        self, name: str, study: Any, view: Any, downloads: Any = (), **controls: Any
    ) -> None:
        super().__init__(study, view, {}, dict(downloads), True, controls)
        self.name = f"analysis_{name}"
        self.spec = self.spec | {"name": self.name, "code": ""}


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


class Analyzer(VBox):
    """`data` and `verdict` are the cards with controls. `analysis` is the latest result."""

    def __init__(self) -> None:
        self.study: Study | None = None
        self.analysis: Analysis | None = None
        self._plain: Analysis | None = None
        self._files: list[tuple[str, bytes]] = []
        self._header: list[str] = []
        self._sample = lru_cache(1)(lambda name: Study.simulated(name, SAMPLES[name]))
        upload = Upload(
            label="Your log: CSV, TSV, XLSX or JSON; one file or many", max_mb=MAX_BYTES // 10**6
        )
        sample = Choice(list(SAMPLES), label="Or a simulated sample", when={"files": [[]]})
        self.data = _Card("data", self._read, _DataView(), files=upload, sample=sample)
        first, *rest = PARTS
        choices = {"model": Choice(_MODELS), "pooled": Toggle(label="Add a pooled fit")}
        self.verdict = _Card("verdict", self._judge, _SectionView(first), _DOWNLOADS, **choices)
        self.sections = [self._section(write) for write in rest]
        super().__init__([self.data, self.verdict, *self.sections])

    def _section(self, write: Callable[[Analysis], Section | None]) -> _Card:
        def study() -> Analysis | None:
            analysis = self.analysis
            section = analysis and write(analysis)
            return analysis if section and analysis is self.analysis else None

        return _Card(write.__name__, study, _SectionView(write))

    def _pass_on(self, analysis: Analysis | None) -> None:
        self.analysis = analysis
        for card in self.sections:
            card.on_run()

    def _read(self, files: list[tuple[str, bytes]], sample: str, **given: Any) -> _Read:
        self.study = None
        self.verdict.on_run()
        if files != self._files:  # Answers about one log must not be applied to the next.
            self._files, self._header = files, []
            self.data.offer(**dict.fromkeys(given) | (_option_controls() if files else {}))
            given = {}
        read = self._read_files(files, given) if files else _Read(self._sample(sample))
        self.study = read.study
        self.verdict.on_run()
        return read

    def _read_files(self, files: list[tuple[str, bytes]], given: dict[str, Any]) -> _Read:
        look = None
        try:
            options = as_options(given)
            look = preview(files, rows=6, **options)
            if list(look.cells) != self._header:
                self._header, given = list(look.cells), {}
                self.data.offer(**dict(_column_controls(look)))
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
            if (control := self.data.controls.get(name)) and control.group:
                self.data.offer(
                    **{name: replace(control, group="", default=self.data.values[name])}
                )

    def _judge(self, model: Any, pooled: bool, progress: Progress) -> Iterator[Analysis | None]:
        self._pass_on(None)
        study, plain = self.study, self._plain
        if study and not (plain and plain.study is study and plain.adequacy.given is model):
            self._plain = plain = None
            yield None  # Nothing from other data or settings stays on show.
            self._plain = plain = analyze(study, model, progress)
        if study and plain and study is self.study:
            analysis = plain.with_pooled() if pooled else plain
            yield analysis
            self._pass_on(analysis)
