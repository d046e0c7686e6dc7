"""The `rbitlab` command."""

import argparse
import atexit
import gc
import os
import sys
from pathlib import Path

from rbitlab import __version__
from rbitlab.errors import InputError
from rbitlab.logs.flags import add_reading_flags, with_values_attached
from rbitlab.serving.pages import NOTEBOOKS, copy_notebooks


def _serve(args: argparse.Namespace) -> None:
    from rbitlab.serving.server import serve  # Voila takes a second to import

    serve(
        args.folder,
        args.host,
        args.port,
        args.token,
        args.max_kernels,
        browser=not args.no_browser,
        class_folder=args.class_folder,
    )


def _copy(args: argparse.Namespace) -> None:
    copied, kept = copy_notebooks(args.folder)
    for path in kept:
        print(f"Kept your {path}")
    print(f"Copied {len(copied)} notebook{'s' * (len(copied) != 1)} to {args.folder}")


def _export(args: argparse.Namespace) -> None:
    from rbitlab.serving.export.site import export  # Bokeh takes a moment to import

    for page in export(args.folder, args.notebooks):
        print(f"Wrote {page}", flush=True)


def _analyze(args: argparse.Namespace) -> None:
    from rbitlab.report.command import run  # the engine takes a moment to import

    run(args)


def _add_comparison_flags(analyze: argparse.ArgumentParser) -> None:
    flags = analyze.add_argument_group("what to compare")
    flags.add_argument(
        "--tests",
        action="append",
        metavar="last|PHASE",
        help="count only each item's last test, or a phase's tests; may be repeated",
    )
    flags.add_argument(
        "--covariate",
        action="append",
        default=[],
        metavar="COLUMN",
        help="adjust for this column, such as age; may be repeated",
    )
    flags.add_argument("--by", metavar="COLUMN", help="a second factor, with its interaction")
    flags.add_argument(
        "--chance",
        default="",
        help="of a right guess: a number such as 1/4, a column, or 'A=1/4; B=0' by condition",
    )


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="rbitlab", description="A lab for recall experiments.")
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    serve = commands.add_parser("serve", help="open the lessons and tools in a browser")
    serve.set_defaults(run=_serve)
    serve.add_argument(
        "folder", nargs="?", type=Path, default=NOTEBOOKS, help="your copy of the notebooks"
    )
    serve.add_argument("--port", type=int, help="default: 8866, or any free port if that is taken")
    serve.add_argument("--no-browser", action="store_true", help="only print the link")
    serve.add_argument(
        "--host", default="127.0.0.1", help="0.0.0.0 serves a room (default: this computer)"
    )
    serve.add_argument(
        "--token", help="the secret in the link (default: random, or none on loopback)"
    )
    serve.add_argument(
        "--max-kernels", type=int, default=40, metavar="N", help="open pages (default: 40)"
    )
    serve.add_argument(
        "--class",
        dest="class_folder",
        type=Path,
        metavar="DIR",
        help="collect students' answers in DIR, and add a page for the instructor",
    )

    copy = commands.add_parser(
        "copy", help="copy the notebooks, to edit in JupyterLab; never overwrites"
    )
    copy.set_defaults(run=_copy)
    copy.add_argument("folder", type=Path, metavar="DIR")

    export = commands.add_parser("export", help="write the lessons as pages that need no server")
    export.set_defaults(run=_export)
    export.add_argument("folder", type=Path, metavar="DIR")
    export.add_argument(
        "--notebooks", type=Path, default=NOTEBOOKS, metavar="FOLDER", help="your copy of them"
    )

    analyze = commands.add_parser(
        "analyze", help="fit, check and compare the conditions of a study"
    )
    analyze.set_defaults(run=_analyze)
    analyze.add_argument(
        "files", nargs="+", metavar="FILE", help="CSV, TSV, XLSX or JSON logs, or a folder"
    )
    analyze.add_argument(
        "--model", help="EF, Weibull, ACT-R, Practice, PA or PPE (default: chosen by fit)"
    )
    analyze.add_argument("--pooled", action="store_true", help="add the paper's pooled fit")
    analyze.add_argument(
        "--report", type=Path, metavar="NAME.html", help="also save a report with figures"
    )
    _add_comparison_flags(analyze)
    add_reading_flags(analyze)
    return parser


def main(argv: list[str] | None = None) -> None:
    atexit.register(gc.freeze)  # or Python's last collection takes a tenth of a short command
    args = _parser().parse_args(with_values_attached(sys.argv[1:] if argv is None else argv))
    try:
        args.run(args)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has had enough, as `head` does. Python flushes once more on leaving, so give
        # it somewhere to write, and end with the status that a shell gives for SIGPIPE.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except (InputError, OSError) as error:
        sys.exit(f"rbitlab: {error}")
