"""`rbitlab analyze`."""

import argparse
import re
import sys

from rbitlab.errors import InputError, require
from rbitlab.inference.analysis import Study, analyze
from rbitlab.logs import NeedsOption
from rbitlab.logs.answers import QUESTIONS, as_options, cause, flag
from rbitlab.logs.options import listed
from rbitlab.memory.catalog import CATALOG
from rbitlab.report.documents import as_html, text_parts
from rbitlab.report.methods import python_name


def _in_flags(question: NeedsOption) -> InputError:
    lines = [cause(question), "Answer with:"]
    for option in question.options:
        if option == "columns":
            choices = (
                f": {listed(question.choices, 30)}"
                if question.options == ("columns",) and question.choices
                else ""
            )
            lines.append(
                f"  --column {question.role}=NAME  The column to use (no name for none){choices}"
            )
        else:
            text, answers = QUESTIONS[option]
            lines.append(
                f"  {flag(option)} {'ANSWER' if callable(answers) else '|'.join(answers)}  {text}"
            )
    return InputError("\n".join(lines))


def run(args: argparse.Namespace) -> None:
    models = {python_name(model).lower(): model for model in CATALOG}
    model = models.get(re.sub(r"\W", "", args.model or "").lower())
    require(
        model or not args.model, f"--model must be one of {', '.join(map(python_name, CATALOG))}."
    )
    # A slip such as `--report *.csv` must not overwrite a log.
    require(
        not args.report or args.report.suffix in (".html", ".htm"),
        "--report takes a name that ends in .html.",
    )
    require(
        all("=" in each for each in args.column), "Write --column as ROLE=NAME, such as item=Verb."
    )
    columns = {role: name or None for role, name in (each.split("=", 1) for each in args.column)}
    try:
        study = Study.read(args.files, columns=columns, **as_options(vars(args)))
    except NeedsOption as question:
        raise _in_flags(question) from None
    analysis = analyze(study, model)
    analysis = analysis.with_pooled() if args.pooled else analysis
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]  # not every terminal has an α
    for part in text_parts(analysis):
        print(part, flush=True)
    if args.report:
        args.report.write_text(as_html(analysis), encoding="utf-8")
