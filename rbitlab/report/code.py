"""The Python lines that repeat an analysis."""

import re
from collections.abc import Iterator

from rbitlab.inference.analysis import Analysis
from rbitlab.memory.model import Model


def python_name(model: Model) -> str:
    return re.sub(r"\W", "", model.name)


def _keywords(**given: object) -> str:
    return "".join(f", {name}={value!r}" for name, value in given.items() if value is not None)


def _fit_each(analysis: Analysis, name: str, keywords: str) -> str:
    model = f"rb.{python_name(analysis.model)}"
    return (
        f"{name} = {{label: rb.fit({model}, part{keywords}) for label, part in parts.items()}}\n"
        f"print({name})"
    )


def lines(analysis: Analysis) -> Iterator[str]:
    choices, comparison, timing = analysis.choices, analysis.comparison, analysis.timing
    given = f", rb.{python_name(analysis.model)}" if analysis.adequacy.given else ""
    chance = _keywords(chance=choices.get("chance"))
    by_condition = not comparison or analysis.pooled
    with_times = timing and analysis.joint

    yield "import rbitlab as rb"
    if not comparison:
        yield "from rbitlab.inference.comparison.adequacy import check_adequacy"
    if by_condition or with_times:
        yield "from rbitlab.study.design import counting"
    code = analysis.study.code
    yield code if code.startswith("from") else f"\n{code}"
    if by_condition or with_times:
        yield f"table = counting(trials{_keywords(tests=choices.get('tests'))})"
    if by_condition:
        yield "parts = table.by_condition()"

    if comparison:
        yield f"result = rb.compare(trials{given}{_keywords(**choices)})"
        yield 'print(result, result.parameters, result.adequacy, sep="\\n")'
    else:
        yield f"checks = check_adequacy(table{given}{chance})\nprint(checks)"
        unknown = analysis.setting.chance is None
        yield _fit_each(analysis, "fits", _keywords(chance=0) if unknown else chance)
    if analysis.pooled:
        yield _fit_each(analysis, "pooled", f", pooled=True{chance}")
    if timing and with_times:
        keywords = _keywords(covariates=timing.covariates or None, chance=timing.chance)
        yield f"joint = rb.fit(rb.{python_name(timing.model)}.with_rt(), table{keywords})"
        yield "print(joint)"
