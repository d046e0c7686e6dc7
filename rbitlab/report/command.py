"""`rbitlab analyze`."""

import argparse
import re
import sys
from dataclasses import replace

from rbitlab.errors import InputError, require
from rbitlab.inference.analysis import Study, analyze
from rbitlab.logs import NeedsOption
from rbitlab.logs.flags import in_flags, reading_options
from rbitlab.memory.catalog import CATALOG
from rbitlab.report.code import python_name
from rbitlab.report.documents import as_html, text_parts
from rbitlab.study.chance import typed_chance


def _read(args: argparse.Namespace) -> Study:
    """The study, or its question with a line for each flag that answers it."""
    try:
        return replace(Study.read(args.files, **reading_options(args)), wording=in_flags)
    except NeedsOption as question:
        raise InputError("\n  ".join(question.sentences(in_flags))) from None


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
    analysis = analyze(
        _read(args),
        model,
        tests="last" if args.tests == ["last"] else args.tests,
        covariates=args.covariate,
        by=args.by,
        chance=typed_chance(args.chance),
    )
    analysis = analysis.with_pooled() if args.pooled else analysis
    # Not every terminal has an α.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        for part in text_parts(analysis):
            print(part, flush=True)
    finally:  # also when `| head` has closed the pipe
        if args.report:
            args.report.write_text(as_html(analysis), encoding="utf-8")
