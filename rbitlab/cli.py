"""The `rbitlab` command."""

import argparse
import sys
from pathlib import Path

from rbitlab.errors import InputError
from rbitlab.serving.pages import NOTEBOOKS, copy_notebooks


def _serve(args: argparse.Namespace) -> None:
    from rbitlab.serving.server import serve  # Voila takes a second to import

    serve(args.folder, args.host, args.port, args.token, args.max_kernels, browser=not args.no_browser)


def _copy(args: argparse.Namespace) -> None:
    copied, kept = copy_notebooks(args.folder)
    for path in kept:
        print(f"Kept your {path}")
    print(f"Copied {len(copied)} notebook{'s' * (len(copied) != 1)} to {args.folder}")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="rbitlab", description="A lab for recall experiments.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    serve = commands.add_parser("serve", help="open the lessons and tools in a browser")
    serve.set_defaults(run=_serve)
    serve.add_argument("folder", nargs="?", type=Path, default=NOTEBOOKS, help="your copy of the notebooks")
    serve.add_argument("--port", type=int, help="default: 8866, or any free port if that is taken")
    serve.add_argument("--no-browser", action="store_true", help="only print the link")
    serve.add_argument("--host", default="127.0.0.1", help="0.0.0.0 serves a room (default: this computer)")
    serve.add_argument("--token", help="the secret in the link (default: random, or none on loopback)")
    serve.add_argument("--max-kernels", type=int, default=40, metavar="N", help="open pages (default: 40)")

    copy = commands.add_parser("copy", help="copy the notebooks, to edit in JupyterLab; never overwrites")
    copy.set_defaults(run=_copy)
    copy.add_argument("folder", type=Path, metavar="DIR")
    return parser


def main(argv: list[str] | None = None) -> None:
    args = _parser().parse_args(argv)
    try:
        args.run(args)
    except (InputError, OSError) as error:
        sys.exit(f"rbitlab: {error}")
