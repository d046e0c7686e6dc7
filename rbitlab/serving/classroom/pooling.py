"""The pooled analysis of a class's runs: the one that Analyze your study gives."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace

from rbitlab.errors import InputError
from rbitlab.serving.classroom.runs import Run, trials_csv


@dataclass(frozen=True)
class Rate:
    """A technique's recall: the mean with its 95% interval, and how many had each rate."""

    technique: str
    mean: float
    low: float
    high: float
    participants: Counter[float]


@dataclass(frozen=True)
class Pooled:
    """The verdict is text, but for its `tables`, which are HTML. The first has the gaps."""

    participants: int
    rates: list[Rate]
    title: str
    lead: str
    cautions: list[str]
    tables: list[str]


def of_one_experiment(runs: Iterable[Run]) -> list[Run]:
    """Those of the two commonest techniques. One student's own plan must not join the rest."""
    in_order = sorted(runs, key=lambda run: run.id)
    counts = Counter(technique for run in in_order for technique in run.techniques)
    usual = {technique for technique, _ in counts.most_common(2)}
    return [run for run in in_order if usual.issuperset(run.techniques)]


def pool(runs: list[Run]) -> Pooled:
    """This takes seconds, and imports the engine, so it belongs in a process of its own."""
    from rbitlab.inference.analysis import analyze
    from rbitlab.inference.rates import participant_rates, recall_rates
    from rbitlab.logs.study import Study
    from rbitlab.report.section import table_html
    from rbitlab.report.verdict import verdict
    from rbitlab.text import with_minus_signs

    study = Study.read([("class.csv", trials_csv(runs))])
    own = participant_rates(study.table, by_block=False)
    rates = [
        Rate(str(technique), row["recall"], row["low"], row["high"], Counter(own[technique]))
        for technique, row in recall_rates(study.table, by_block=False).iterrows()
    ]
    pooled = Pooled(len(runs), sorted(rates, key=lambda rate: rate.technique), "", "", [], [])
    if len(runs) == 1:
        return replace(pooled, title="No verdict yet", lead="That takes several participants.")
    try:
        section = verdict(analyze(study))
    except InputError as error:
        return replace(pooled, title="No verdict yet", lead=str(error))
    return replace(
        pooled,
        title=section.title,
        lead=with_minus_signs(section.lead),
        cautions=[str(caution) for caution in section.cautions],
        tables=[table_html(*each) for each in section.tables.items()],
    )
