"""Analyze your study: a card that reads the data, then one for each section of the report."""

from collections.abc import Callable, Iterator
from typing import Any

from ipywidgets import VBox

from rbitlab import plots, report
from rbitlab.aliases import Progress
from rbitlab.inference.analysis import Analysis, Study, analyze
from rbitlab.memory.catalog import CATALOG
from rbitlab.report.documents import PARTS
from rbitlab.report.section import Section
from rbitlab.study.writing import to_csv
from rbitlab.widgets.analyzer.card import Card
from rbitlab.widgets.analyzer.choices import controls_for, keywords
from rbitlab.widgets.analyzer.data import DataCard
from rbitlab.widgets.controls import Choice, Control, Toggle

_MODELS = {"Chosen by fit": None} | {model.name: model for model in CATALOG}
_DOWNLOADS: dict[str, Callable[[Analysis], str | bytes]] = {
    "report.html": report.as_html,
    "estimates.csv": lambda analysis: to_csv(report.estimates(analysis)).encode("utf-8-sig"),
    "trials.csv": lambda analysis: to_csv(analysis.study.reading.trials).encode("utf-8-sig"),
}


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


class Analyzer(VBox):
    """`data` and `verdict` are the cards with controls. `analysis` is the latest result."""

    def __init__(self) -> None:
        self.study: Study | None = None
        self.analysis: Analysis | None = None
        self._plain: Analysis | None = None
        self._plain_settings: dict[str, Any] = {}
        self._choices: dict[str, Control] = {}
        self._choices_title = ""
        self.data = DataCard(self._take)
        first, *rest = PARTS
        choices = {"model": Choice(_MODELS), "pooled": Toggle(label="Add a pooled fit")}
        self.verdict = Card("verdict", self._judge, _SectionView(first), _DOWNLOADS, **choices)
        self.sections = [self._section(write) for write in rest]
        super().__init__([self.data, self.verdict, *self.sections])

    def _section(self, write: Callable[[Analysis], Section | None]) -> Card:
        def study() -> Analysis | None:
            analysis = self.analysis
            section = analysis and write(analysis)
            return analysis if section and analysis is self.analysis else None

        return Card(write.__name__, study, _SectionView(write))

    def _pass_on(self, analysis: Analysis | None) -> None:
        self.analysis = analysis
        for card in self.sections:
            card.on_run()

    def _take(self, study: Study | None) -> None:
        self.study = None
        if study:
            self._offer_choices(study)
        self.study = study
        self.verdict.on_run()

    def _offer_choices(self, study: Study) -> None:
        """Choices survive reading the same log again, but must not pass to another."""
        choices = controls_for(study.table)
        specs = [[each.spec() for each in group.values()] for group in (choices, self._choices)]
        if study.title != self._choices_title or specs[0] != specs[1]:
            self.verdict.offer(**dict.fromkeys(self._choices) | choices)
            self._choices, self._choices_title = choices, study.title

    def _judge(
        self, model: Any, pooled: bool, progress: Progress, **chosen: Any
    ) -> Iterator[Analysis | None]:
        self._pass_on(None)
        study, plain = self.study, self._plain
        settings = {"model": model, **keywords(self._choices, chosen)}
        if study and not (plain and plain.study is study and settings == self._plain_settings):
            self._plain = plain = None
            yield None  # Nothing from other data or settings stays on show.
            self._plain = plain = analyze(study, progress=progress, **settings)
            self._plain_settings = settings
        if study and plain and study is self.study:
            analysis = plain.with_pooled() if pooled else plain
            yield analysis
            self._pass_on(analysis)
